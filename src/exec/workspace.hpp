// Keeps the memory that one library call has finished with for the next.
#pragma once
#include "everypair/exec/memory_pool.hpp"

namespace everypair {

namespace detail {
class Device;
}

// Serves one GPU or the host, and one call at a time. It holds at most twice the most that was ever in use at once.
// Like a View, it must end before Kokkos does.
class Workspace {
 public:
  // That it holds in the memory space.
  std::int64_t bytes() const { return device_.bytes(); }

  void release() {
    device_.release();
    pinned_.release();
  }

 private:
  friend detail::Device;

  detail::MemoryPool device_;
  detail::MemoryPool pinned_;
};

}  // namespace everypair
