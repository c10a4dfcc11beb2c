// Where a library call runs, and how its caller follows, stops and resumes it.
#pragma once
#include <functional>
#include <string>

#include "everypair/core/array_view.hpp"
#include "everypair/core/error.hpp"
#include "everypair/core/result.hpp"
#include "everypair/exec/device.hpp"
#include "everypair/mpi/communicator.hpp"

namespace everypair {

// With a communicator, every rank passes the same arguments, does a share of the work and gets the whole result.
struct Context {
  ExecutionSpace space{};
  detail::Communicator communicator = detail::kNoCommunicator;  // an MPI_Comm, in a build with MPI
  Workspace* workspace = nullptr;  // without one, each call allocates and frees its own memory

  // Called about twice a second with the share of the work that is done, and with 1 at the end. Where it returns false
  // before that, on any rank, the call saves its checkpoint, if it has one, and throws Error with the cause `stopped`.
  std::function<bool(double)> progress{};

  // A file from which the same call resumes, on any number of ranks. It is removed once the call succeeds.
  std::string checkpoint{};
  double checkpoint_every = 300;  // seconds

  // Takes, on rank 0, each doubt that does not stop a call, such as digits that single precision loses.
  std::function<void(const std::string&)> warn{};

  // Where above 0, the most bytes that a call may allocate on a rank, on the host and on its GPU, its result included.
  // A search that needs more runs in panels where it can. Other calls throw Error, with the size that they need.
  std::int64_t memory = 0;

  // For `knn` and `count_within`: each rank gets a run of the rows alone, and those of rank 0, 1, ... make up the
  // result.
  bool own_rows = false;
};

namespace detail {

class Job;
class Sink;

inline Device device_of(const Context& context) { return Device(context.space, context.workspace); }

// Of a View of rank 1 or 2, whose memory `owner` or else the caller keeps alive.
template <class View>
ArrayView view_of(const View& view, const std::shared_ptr<void>& owner = {}) {
  constexpr bool kOnDevice = Kokkos::SpaceAccessibility<ExecutionSpace, typename View::memory_space>::accessible;
  const auto number = [](std::size_t size) { return static_cast<std::int64_t>(size); };
  return {Array::borrow(view.data(), number(view.span()), owner, kOnDevice ? Place::device : Place::host),
          {number(view.extent(0)), View::traits::rank == 1 ? 1 : number(view.extent(1))},
          {number(view.stride(0)), View::traits::rank == 1 ? 0 : number(view.stride(1))}};
}

// Loads, plans and sweeps the job, and finishes its fold on every rank. Honours `progress` and `checkpoint`.
void complete(const Context& context, Job& job, Sink* sink = nullptr);

// The same for a job that does not stream, perhaps in panels or for a rank's own rows. The result keeps its memory
// alive.
Result complete_result(const Context& context, Job& job);

// Passes a message to the context's `warn`, in the library's words.
void warn_caller(const Context& context, const std::string& message);

// For the `catch (...)` of a library call: a lack of memory, or a failure in Kokkos, becomes an Error too, and every
// message is put in the library's words.
[[noreturn]] void rethrow_as_error();

}  // namespace detail
}  // namespace everypair
