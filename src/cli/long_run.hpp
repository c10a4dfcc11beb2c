// The options of long runs, and when such a run saves or stops.
#pragma once
#include <optional>
#include <string>

#include "everypair/cli/arguments.hpp"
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
};

LongRun read_long_run(const Arguments& arguments);

// From here on, SIGUSR1 asks for a checkpoint and a stop, and no longer ends the process.
void listen_for_stop();

// While it lives, SIGTERM asks for the same once, for Slurm leaves some time between that and SIGKILL.
class Pacer {
 public:
  // `elapsed` is the age of the process, and `state_bytes` about what a checkpoint holds.
  Pacer(const LongRun& options, double elapsed, double state_bytes);
  Pacer(const Pacer&) = delete;
  Pacer& operator=(const Pacer&) = delete;
  ~Pacer();

  double round_seconds() const;
  Next decide(const Progress& progress);

 private:
  double every_;
  double time_left_;  // at the start of the sweep
  double save_guess_;
  double saved_at_ = 0;
};

}  // namespace everypair::detail
