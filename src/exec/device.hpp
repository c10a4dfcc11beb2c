// Where a job runs: the caller's execution space, which serves every allocation, copy and launch.
#pragma once
#include <Kokkos_Core.hpp>
#include <string>

#include "everypair/core/array.hpp"
#include "everypair/exec/workspace.hpp"

namespace everypair {

using ExecutionSpace = Kokkos::DefaultExecutionSpace;
using MemorySpace = ExecutionSpace::memory_space;

namespace detail {

inline constexpr bool kOnHost = Kokkos::SpaceAccessibility<Kokkos::HostSpace, MemorySpace>::accessible;

template <class... Traits>
using IndexRange = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>, Traits...>;
using EachIndex = IndexRange<>;

// For `for_each`, where the calls differ in cost: a CPU's threads take them as they come free.
using DynamicSchedule = Kokkos::Schedule<Kokkos::Dynamic>;

using Team = Kokkos::TeamPolicy<ExecutionSpace>::member_type;

// Elements of any plain type on the device. Copies share them.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(T* data, std::int64_t size, const std::shared_ptr<void>& owner) : data_(owner, data), size_(size) {}

  T* data() const { return data_.get(); }
  std::int64_t size() const { return size_; }
  Array array() const { return Array::borrow(data(), size_, data_, Place::device); }

 private:
  std::shared_ptr<T> data_;
  std::int64_t size_ = 0;
};

// On a CPU the device's memory is the host's, and nothing is copied between them. Launches and fills may return before
// they are done; so may copies within a GPU, and small ones to it, whose source is free on return. Labels are for
// profilers, and gain the prefix `everypair::`.
class Device {
 public:
  explicit Device(const ExecutionSpace& space = {}, Workspace* workspace = nullptr)
      : space_(space), workspace_(workspace) {}

  const ExecutionSpace& space() const { return space_; }
  std::int64_t concurrency() const { return space_.concurrency(); }
  void fence() const { space_.fence(); }

  // The elements start with no particular value.
  Array allocate(const std::string& label, Type type, std::int64_t size) const;
  template <class T>
  Buffer<T> allocate(const std::string& label, std::int64_t size) const {
    const std::shared_ptr<void> memory = allocate_bytes(label, size, sizeof(T));
    return {static_cast<T*>(memory.get()), size, memory};
  }

  template <class T>
  Buffer<T> zeros(const std::string& label, std::int64_t size) const {
    Buffer<T> buffer = allocate<T>(label, size);
    clear(buffer);
    return buffer;
  }

  // A View for the caller of the library to keep, and so not the workspace's.
  template <class View, class... Extents>
  View result(const std::string& label, Extents... extents) const {
    View view(Kokkos::view_alloc(space_, Kokkos::WithoutInitializing, "everypair::" + label), extents...);
    if (kOnHost) advise_huge_pages(view.data(), view.size() * sizeof(typename View::value_type));
    return view;
  }

  // Host memory that kernels may write and that copies reach several times as fast; a CPU's is like any other.
  Array allocate_pinned(const std::string& label, Type type, std::int64_t size) const;

  // Sets every byte.
  template <class T>
  void clear(const Buffer<T>& buffer, std::uint8_t byte = 0) const {
    fill_bytes(buffer.data(), buffer.size() * sizeof(T), byte);
  }

  template <class T>
  void copy(T* to, Place to_place, const T* from, Place from_place, std::int64_t count) const {
    copy_bytes(to, to_place, from, from_place, count * sizeof(T));
  }
  void copy(const Array& to, const Array& from) const;

  // Each returns the array's own memory where that will serve.
  Array upload(const std::string& label, const Array& array) const;
  Array download(const Array& array) const;

  // Calls `functor(n)` for each n below `count`. `Traits` are those of a Kokkos policy: a schedule, a tag, launch
  // bounds.
  template <class... Traits, class Functor>
  void for_each(const std::string& label, std::int64_t count, const Functor& functor) const {
    Kokkos::parallel_for("everypair::" + label, IndexRange<Traits...>(space_, 0, count), functor);
  }

  // Calls `functor(n, partial)` for each n below `count`, and waits for what a Kokkos reducer makes of the partials.
  template <class Reduction, class Functor>
  auto reduce(const std::string& label, std::int64_t count, const Functor& functor) const {
    typename Reduction::value_type result{};
    Kokkos::parallel_reduce("everypair::" + label, EachIndex(space_, 0, count), functor, Reduction(result));
    return result;
  }
  template <class Functor>
  std::int64_t add_up(const std::string& label, std::int64_t count, const Functor& functor) const {
    return reduce<Kokkos::Sum<std::int64_t, Kokkos::HostSpace>>(label, count, functor);
  }

  // A prefix sum: calls `functor(n, sum_before, is_final)` for each n below `count`.
  template <class Functor>
  void scan(const std::string& label, std::int64_t count, const Functor& functor) const {
    Kokkos::parallel_scan("everypair::" + label, EachIndex(space_, 0, count), functor);
  }

  // Every thread of each team calls `functor(const Team&)`.
  template <class Functor>
  void for_each_team(const std::string& label, std::int64_t teams, const Functor& functor) const {
    const Kokkos::TeamPolicy<ExecutionSpace> policy(space_, static_cast<int>(teams), Kokkos::AUTO);
    Kokkos::parallel_for("everypair::" + label, policy, functor);
  }

  // Calls `functor(n, 0)` for each n below `blocks * threads`. On a GPU each run of `threads` calls is a thread block.
  template <class... Traits, class Functor>
  void for_each_block(const std::string& label, int blocks, int threads, const Functor& functor) const {
    using Order = Kokkos::Rank<2, Kokkos::Iterate::Left, Kokkos::Iterate::Left>;
    using Policy = Kokkos::MDRangePolicy<ExecutionSpace, Order, Kokkos::IndexType<int>, Traits...>;
    Kokkos::parallel_for("everypair::" + label, Policy(space_, {0, 0}, {blocks * threads, 1}, {threads, 1}), functor);
  }

 private:
  std::shared_ptr<void> allocate_bytes(const std::string& label, std::int64_t size, std::size_t element) const;
  void fill_bytes(void* to, std::size_t bytes, std::uint8_t byte) const;
  void copy_bytes(void* to, Place to_place, const void* from, Place from_place, std::size_t bytes) const;

  ExecutionSpace space_;
  Workspace* workspace_;
};

}  // namespace detail
}  // namespace everypair
