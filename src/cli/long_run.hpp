// The options of long runs, and when such a run saves or stops.
#pragma once
#include <optional>
#include <string>

#include "everypair/cli/arguments.hpp"
#include "everypair/core/clock.hpp"
#include "everypair/core/error.hpp"
#include "everypair/sweep/sweep.hpp"

namespace everypair::detail {

struct LongRun {
  struct Share {
    std::int64_t index;
    std::int64_t count;
  };

  std::string checkpoint;
  double every = 300;
  std::optional<double> time_limit;  // seconds from the start of the process
  std::optional<Share> part;
  std::optional<std::int64_t> memory;  // bytes a rank
};

LongRun read_long_run(const Arguments& arguments);

// From here on, SIGUSR1 asks for a checkpoint and a stop, and no longer ends the process.
void stop_on_sigusr1();

// For a run with a checkpoint: the first SIGTERM asks for the same, for Slurm leaves some time before SIGKILL.
void stop_on_sigterm();

// A scheduler signals all of a job's processes, so the signal that asks a run to stop also ends its compiler. Such a
// failure, before the work began, becomes a stop.
Error as_stop_if_asked(const Error& error);

// It also ends what writes to a pipe, which looks like the end of the input. Call this once all is read.
void stop_if_input_was_cut();

class Pacer {
 public:
  // `elapsed` is the age of the process, and `state_bytes` about what a checkpoint holds.
  Pacer(const LongRun& options, double elapsed, double state_bytes);

  double round_seconds() const;
  Next decide(const Progress& progress);

 private:
  double every_;
  Stopwatch clock_;   // unlike the sweep's, it runs while a checkpoint is read and checked
  double time_left_;  // when the clock started
  double save_guess_;
  double saved_at_ = 0;
};

}  // namespace everypair::detail
