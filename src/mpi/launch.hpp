// MPI's lifetime, for the program. The library never uses this.
#pragma once
#include <memory>

#include "everypair/core/ranks.hpp"

namespace everypair::detail {

// This process's place among those that a launcher started; 0 without one. Needs no MPI.
int launched_rank();

// Starts MPI only where a launcher started several processes. MPI takes most of a second to start, may need ssh, and
// starts only once in each task of a launcher, which may be a script of several commands.
class Launch {
 public:
  // Without `wants_ranks`, the process works on its own.
  Launch(int& argc, char**& argv, bool wants_ranks);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();

  Ranks& ranks() const { return *ranks_; }

  // Refuses where a launcher started several processes, but this build's MPI cannot join them.
  void require_joined() const;

  // Called by a rank that met an error. False where the others do not call it soon: they are waiting for this one.
  bool all_failed() const;

 private:
  std::unique_ptr<Ranks> ranks_;
  bool started_ = false;
};

}  // namespace everypair::detail
