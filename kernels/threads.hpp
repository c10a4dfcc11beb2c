// Deals numbered items to the host's threads as they become free. It is the only parallel region in which code may
// allocate, for an exception that leaves any other ends the process.
#pragma once
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <atomic>
#include <exception>

namespace everypair::detail {

// Calls `work(next)` on each thread; `next()` counts through the items, each for one thread, and then past them. If a
// thread throws, no more items are dealt, and the first exception is thrown again once all threads have ended.
template <class Work>
void on_threads(const Kokkos::DefaultExecutionSpace& space, const char* label, std::int64_t items, const Work& work) {
  std::atomic<std::int64_t> taken = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto next = [&] { return taken.fetch_add(1, std::memory_order_relaxed); };
  const std::int64_t threads = std::min<std::int64_t>(space.concurrency(), items);
  Kokkos::parallel_for(label, Kokkos::RangePolicy<>(space, 0, threads), [&](std::int64_t) {
    try {
      work(next);
    } catch (...) {
      taken = items;
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  });
  space.fence();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace everypair::detail
