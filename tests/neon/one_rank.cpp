// Stands in for src/sweep/mpi_ranks.cpp, as mpi.h here does for MPI.
#include "everypair/sweep/mpi_ranks.hpp"

namespace everypair::detail {

std::unique_ptr<Ranks> make_ranks(MPI_Comm /*communicator*/, std::size_t /*piece_bytes*/) {
  return std::make_unique<Ranks>();
}

}  // namespace everypair::detail
