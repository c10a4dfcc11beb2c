// Ranks over an MPI communicator.
#pragma once
#include <mpi.h>

#include <memory>

#include "everypair/core/ranks.hpp"

namespace everypair::detail {

// MPI counts are `int`, so arrays travel in pieces of at most this many bytes.
inline constexpr std::size_t kPieceBytes = std::size_t{4} << 20;

// Collective; works on a duplicate of the communicator. MPI_COMM_NULL gives a process on its own, and calls no MPI.
std::unique_ptr<Ranks> make_ranks(MPI_Comm communicator, std::size_t piece_bytes = kPieceBytes);

}  // namespace everypair::detail
