// Flat Views, and how they turn into host arrays and back.
#pragma once
#include <cstdint>
#include <memory>
#include <string>

#include "everypair/core/array.hpp"
#include "everypair/jobs/context.hpp"

namespace everypair::detail {

inline constexpr bool kOnHost = Kokkos::SpaceAccessibility<Kokkos::HostSpace, MemorySpace>::accessible;

template <class T>
using Buffer = Kokkos::View<T*, MemorySpace>;

template <class T>
using HostAlias = Kokkos::View<T*, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>;

// The elements start with no particular value.
template <class T>
Buffer<T> allocate(const std::string& label, std::int64_t size) {
  Buffer<T> buffer(Kokkos::view_alloc(Kokkos::WithoutInitializing, "everypair::" + label), size);
  if constexpr (std::is_same_v<MemorySpace, Kokkos::HostSpace>) advise_huge_pages(buffer.data(), size * sizeof(T));
  return buffer;
}

// Between any two memory spaces, and as bytes, so that Kokkos compiles one copy for all types. Waits for it.
template <class ToSpace, class FromSpace, class T>
void copy_elements(const ExecutionSpace& space, T* to, const T* from, std::int64_t count) {
  const std::size_t bytes = count * sizeof(T);
  Kokkos::deep_copy(space, Kokkos::View<std::uint8_t*, ToSpace>(reinterpret_cast<std::uint8_t*>(to), bytes),
                    Kokkos::View<const std::uint8_t*, FromSpace>(reinterpret_cast<const std::uint8_t*>(from), bytes));
  space.fence();
}

// On a CPU this is the array's own memory, so the array must outlive it.
template <class T>
Buffer<const T> to_device(const ExecutionSpace& space, const std::string& label, const Array& array) {
  const auto values = array.as<const T>();
  if constexpr (kOnHost) {
    return Buffer<const T>(values.data(), values.size());
  } else {
    const Buffer<T> buffer = allocate<T>(label, array.size());
    copy_elements<MemorySpace, Kokkos::HostSpace>(space, buffer.data(), values.data(), array.size());
    return buffer;
  }
}

// On a CPU this shares the View's memory. The View must be contiguous.
template <class View>
Array to_host(const ExecutionSpace& space, const View& view) {
  using T = typename View::non_const_value_type;
  const auto size = static_cast<std::int64_t>(view.size());
  Array array = kOnHost ? Array::borrow(view.data(), size, std::make_shared<View>(view)) : Array(type_of<T>(), size);
  if constexpr (!kOnHost) {
    Kokkos::deep_copy(space, HostAlias<T>(array.as<T>().data(), size), Buffer<const T>(view.data(), size));
  }
  space.fence();
  return array;
}

}  // namespace everypair::detail
