// One run of a command: its arguments, ranks, Kokkos and standard error.
#pragma once
#include <memory>
#include <string>

#include "everypair/cli/command_line.hpp"
#include "everypair/core/clock.hpp"
#include "everypair/files/checkpoint_lock.hpp"
#include "everypair/front/placement.hpp"
#include "everypair/front/runtime.hpp"
#include "everypair/io/output.hpp"

namespace everypair::detail {

class Run {
 public:
  // Collective. Before anything is read, refuses outputs that cannot be written or that are inputs, and a checkpoint
  // that another run is using.
  Run(CommandLine line, Ranks& ranks, const Stopwatch& since_start);

  const CommandLine& line() const { return line_; }
  const Arguments& arguments() const { return line_.arguments; }
  Ranks& ranks() const { return ranks_; }
  std::optional<int> wanted_threads() const { return threads_; }

  // Collective the first time, when they start Kokkos: `compile` must not, for a login node may have no GPU.
  Runtime& runtime();
  const Context& context() { return runtime().context(); }
  const Placement& placement() const { return placement_; }

  // Since the process began, and how much of that MPI and Kokkos took to start.
  double seconds() const { return since_start_.seconds(); }
  double start_seconds() const { return start_seconds_; }

  // The command line, version, backend and ranks.
  Provenance provenance() const;

  // The root writes a line to standard error; --quiet drops notes.
  void note(const std::string& message) const;
  void warn(const std::string& message) const;

  // Of what this rank alone has seen.
  void warn_from_any_rank(const std::string& message) const;

  // The result's warnings, and its totals as notes, but for the first few, which are of weights.
  void announce(const Result& result, int untold) const;

 private:
  CommandLine line_;
  Ranks& ranks_;
  const Stopwatch& since_start_;
  double start_seconds_;
  std::optional<int> threads_;
  std::unique_ptr<CheckpointLock> lock_;  // on the root
  Placement placement_;
  std::unique_ptr<Runtime> runtime_;
};

}  // namespace everypair::detail
