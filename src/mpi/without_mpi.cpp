// Takes the place of ranks.cpp and world.cpp in a build without MPI, where every process is on its own.
#include <cstdlib>

#include "everypair/core/error.hpp"
#include "everypair/mpi/world.hpp"

namespace everypair::detail {

std::unique_ptr<Ranks> make_ranks(Communicator /*communicator*/, std::size_t /*piece_bytes*/) {
  return std::make_unique<Ranks>();
}

Communicator start_mpi(int& /*argc*/, char**& /*argv*/) { return kNoCommunicator; }
void end_mpi() {}
Communicator communicator_of(int /*handle*/) { throw Error("--comm needs a build with MPI"); }
void abort_mpi(int status) { std::_Exit(status); }
bool all_arrive(double /*seconds*/) { return true; }
std::string mpi_version() { return "none"; }

}  // namespace everypair::detail
