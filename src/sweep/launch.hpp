// MPI's lifetime, for the program. The library never uses this.
#pragma once
#include <memory>
#include <string>

#include "everypair/core/ranks.hpp"

namespace everypair::detail {

// Starts MPI only under a launcher: on its own MPI takes most of a second to start, and may need ssh.
class Launch {
 public:
  Launch(int& argc, char**& argv);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();

  Ranks& ranks() const { return *ranks_; }

  // Called by a rank that met an error. False where the others do not call it soon: they are waiting for this one.
  bool all_failed() const;

  // Ends every rank.
  [[noreturn]] void abort(int status) const;

 private:
  std::unique_ptr<Ranks> ranks_;
  bool started_ = false;
};

std::string mpi_version();

}  // namespace everypair::detail
