// Deals numbered items to the host's threads as they become free.
#pragma once
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <atomic>

namespace everypair::detail::cpu_bits {

// Calls `work(next)` on each thread; `next()` counts through the items, each for one thread, and then past them.
template <class Work>
void on_threads(const Kokkos::DefaultExecutionSpace& space, const char* label, std::int64_t items, const Work& work) {
  std::atomic<std::int64_t> taken = 0;
  const auto next = [&] { return taken.fetch_add(1, std::memory_order_relaxed); };
  const std::int64_t threads = std::min<std::int64_t>(space.concurrency(), items);
  Kokkos::parallel_for(label, Kokkos::RangePolicy<>(space, 0, threads), [&](std::int64_t) { work(next); });
  space.fence();
}

}  // namespace everypair::detail::cpu_bits
