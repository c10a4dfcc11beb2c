// Deals numbered items to the host's threads as they become free. It is the only parallel region in which code may
// allocate, for an exception that leaves any other ends the process.
#pragma once
#include <algorithm>
#include <atomic>
#include <exception>

#include "everypair/exec/device.hpp"

namespace everypair::detail {

// Calls `work(next)` on each thread; `next()` counts through the items, each for one thread, and then past them. If a
// thread throws, no more items are dealt, and the first exception is thrown again once all threads have ended.
template <class Work>
void on_threads(const Device& device, const std::string& label, std::int64_t items, const Work& work) {
  std::atomic<std::int64_t> taken = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto next = [&] { return taken.fetch_add(1, std::memory_order_relaxed); };
  const std::int64_t threads = std::min(device.concurrency(), items);
  device.for_each(label, threads, [&](std::int64_t) {
    try {
      work(next);
    } catch (...) {
      taken = items;
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  });
  device.fence();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace everypair::detail
