// Where a library call runs.
#pragma once
#include "everypair/core/error.hpp"
#include "everypair/exec/device.hpp"
#include "everypair/mpi/communicator.hpp"

namespace everypair {

// With a communicator, every rank passes the same arguments, does a share of the work and gets the whole result.
struct Context {
  ExecutionSpace space{};
  detail::Communicator communicator = detail::kNoCommunicator;  // an MPI_Comm, in a build with MPI
  Workspace* workspace = nullptr;  // without one, each call allocates and frees its own memory
};

namespace detail {

class Job;
class Sink;

inline Device device_of(const Context& context) { return Device(context.space, context.workspace); }

// Loads, plans and sweeps the job, and finishes its fold on every rank.
void complete(const Context& context, Job& job, Sink* sink = nullptr);

// For the `catch (...)` of a library call: a lack of memory, or a failure in Kokkos, becomes an Error too.
[[noreturn]] inline void rethrow_as_error() {
  Ranks().agree([] { throw; });
  throw;
}

}  // namespace detail
}  // namespace everypair
