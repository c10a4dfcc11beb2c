// Ranks over an MPI communicator.
#pragma once
#ifndef EVERYPAIR_WITHOUT_MPI
#include <mpi.h>
#endif

#include <memory>

#include "everypair/core/ranks.hpp"

namespace everypair::detail {

#ifdef EVERYPAIR_WITHOUT_MPI
struct Communicator {};
inline constexpr Communicator kNoCommunicator;
#else
using Communicator = MPI_Comm;
inline const Communicator kNoCommunicator = MPI_COMM_NULL;
#endif

// MPI counts are `int`, so arrays travel in pieces of at most this many bytes.
inline constexpr std::size_t kPieceBytes = std::size_t{4} << 20;

// Collective; works on a duplicate of the communicator. kNoCommunicator gives a process on its own, and calls no MPI.
std::unique_ptr<Ranks> make_ranks(Communicator communicator, std::size_t piece_bytes = kPieceBytes);

}  // namespace everypair::detail
