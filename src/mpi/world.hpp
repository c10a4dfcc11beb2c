// The calls that concern all of a launcher's processes. The library never makes them.
#pragma once
#include <string>

#include "everypair/mpi/communicator.hpp"

namespace everypair::detail {

// Returns all processes, or kNoCommunicator where MPI joined this one to no other.
Communicator start_mpi(int& argc, char**& argv);
void end_mpi();

// The communicator of a Fortran handle, for a caller who has started MPI and may call it from any thread.
Communicator communicator_of(int handle);

// Ends every process.
[[noreturn]] void abort_mpi(int status);

// Whether all processes call this within so many seconds.
bool all_arrive(double seconds);

// Needs no start.
std::string mpi_version();

}  // namespace everypair::detail
