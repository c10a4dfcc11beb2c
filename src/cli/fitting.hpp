// Makes a task's job so that it fits a rank's memory: whole, or in panels.
#pragma once
#include "everypair/cli/long_run.hpp"
#include "everypair/cli/task.hpp"

namespace everypair::detail {

struct FittedJob {
  std::unique_ptr<Job> job;
  Needs needs;
  std::int64_t held = 0;  // by the process beside those
  bool in_panels = false;
  bool may_have_owners = false;  // every rank can write to the output and the checkpoint
};

// Collective. Refuses a job that cannot fit, with the size that it needs. `has_identity` says whether that will be
// asked for.
FittedJob fit_job(Run& run, const Task& task, const LongRun& long_run, bool has_identity);

}  // namespace everypair::detail
