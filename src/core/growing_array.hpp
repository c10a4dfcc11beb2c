// An array that grows without being copied, and moves to a temporary file past a size.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "everypair/core/array.hpp"

namespace everypair::detail {

inline constexpr std::size_t kNeverSpill = std::numeric_limits<std::size_t>::max();

class GrowingArray {
 public:
  explicit GrowingArray(std::size_t spill_bytes = kNeverSpill) : spill_bytes_(spill_bytes) {}

  // Room for more bytes, valid until the next call.
  std::byte* extend(std::size_t bytes) {
    if (capacity_ - used_ < bytes) make_room(bytes);
    return memory_.get() + std::exchange(used_, used_ + bytes);
  }

  template <class T>
  void push_back(T value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }

  void append(std::span<const std::byte> bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
  }

  // Leaves this empty. What has moved to a file comes back mapped, and may be written to.
  Array finish(Type type);

 private:
  struct Release {
    void operator()(std::byte* memory) const;
    void operator()(std::FILE* file) const;
  };

  void make_room(std::size_t bytes);
  void spill();

  std::size_t spill_bytes_;
  std::unique_ptr<std::byte, Release> memory_;
  std::size_t used_ = 0;
  std::size_t capacity_ = 0;
  std::unique_ptr<std::FILE, Release> file_;
  std::size_t spilled_ = 0;
};

// The first bytes of an open file, as `mmap` gives them.
Array map_descriptor(int descriptor, std::size_t bytes, int protection);

// The same memory as numbers of another type, for which it must be aligned.
Array reinterpret(const Array& array, Type type);

}  // namespace everypair::detail
