// Takes a job from its inputs to its result, with all that commands share: checks, the sweep, checkpoints, parts, the
// output and the report.
#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "everypair/cli/run.hpp"
#include "everypair/io/output.hpp"

namespace everypair::detail {

// The rows of a search, which may still lie in their files.
struct TaskRows {
  std::function<std::int64_t()> mapped_bytes;
  std::function<bool()> copy_out;  // for a job that runs whole; says whether it must be made anew
};

struct Task {
  // Called again for each --repeat, so it must not use up the inputs.
  std::function<std::unique_ptr<Job>(const Context&)> make_job;
  Presentation presentation;

  std::string unit = "pairs";

  // A limit on the records of a stream, which the job enforces. Parts carry it to `merge`.
  std::optional<std::int64_t> max_pairs;

  // Where set, may put the result on a terminal in its own way; returns whether it did.
  std::function<bool(const Result&)> draw;

  std::optional<TaskRows> rows;  // without them, the job never runs in panels
};

// Under `compile` it does nothing: a command compiles before it comes here.
void perform(Run& run, Task task);

}  // namespace everypair::detail
