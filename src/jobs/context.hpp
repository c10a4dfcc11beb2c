// Where a library call runs.
#pragma once
#include <Kokkos_Core.hpp>

#include "everypair/core/error.hpp"
#include "everypair/mpi/communicator.hpp"

namespace everypair {

using ExecutionSpace = Kokkos::DefaultExecutionSpace;
using MemorySpace = ExecutionSpace::memory_space;

// With a communicator, every rank passes the same arguments, does a share of the work and gets the whole result.
struct Context {
  ExecutionSpace space{};
  detail::Communicator communicator = detail::kNoCommunicator;  // an MPI_Comm, in a build with MPI
};

namespace detail {

class Job;
class Sink;

// Loads, plans and sweeps the job, and finishes its fold on every rank.
void complete(const Context& context, Job& job, Sink* sink = nullptr);

// For the `catch (...)` of a library call: a lack of memory, or a failure in Kokkos, becomes an Error too.
[[noreturn]] inline void rethrow_as_error() {
  Ranks().agree([] { throw; });
  throw;
}

}  // namespace detail
}  // namespace everypair
