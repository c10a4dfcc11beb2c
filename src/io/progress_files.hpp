// Files that hold unfinished work: checkpoints, and the parts that `merge` joins.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "everypair/files/checkpoint.hpp"
#include "everypair/io/output.hpp"

namespace everypair::detail {

// The program's checkpoint, which is an HDF5 file.
std::unique_ptr<StateStore> make_checkpoint(const std::string& path, const JobRecord& job,
                                            std::function<void(const std::string&)> warn);

// Which job such a checkpoint belongs to; nothing where there is no file yet.
std::optional<JobRecord> job_of_checkpoint(const std::string& path);

struct Part {
  JobRecord job;
  std::int64_t index = 0;
  std::int64_t count = 1;
  State recipe;                                // of the fold
  std::optional<Shape> stream;                 // of the whole job
  const Presentation* presentation = nullptr;  // must outlive what is made from this
  std::optional<std::int64_t> max_pairs;       // that all parts together may hold
  Tiles tiles;                                 // of this share
};

// On one rank, for a job that does not stream.
void write_part(const std::string& path, const Part& part, const State& fold, const Provenance& provenance);

// A sink that becomes a part. Destroyed before `commit`, it leaves only what a checkpoint refers to.
class PartOutput : public Sink {
 public:
  // Collective. `fold` is read on the root alone.
  virtual void commit(const State& fold, const Provenance& provenance) = 0;
};

// Collective. Touches no file before `open`.
std::unique_ptr<PartOutput> make_part_output(const OutputOptions& options, const Part& part, Ranks& ranks);

}  // namespace everypair::detail
