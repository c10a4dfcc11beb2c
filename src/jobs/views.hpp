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
  return Buffer<T>(Kokkos::view_alloc(Kokkos::WithoutInitializing, "everypair::" + label), size);
}

// On a CPU this is the array's own memory, so the array must outlive it.
template <class T>
Buffer<const T> to_device(const ExecutionSpace& space, const std::string& label, const Array& array) {
  const auto values = array.as<const T>();
  if constexpr (kOnHost) {
    return Buffer<const T>(values.data(), values.size());
  } else {
    const Buffer<T> buffer = allocate<T>(label, array.size());
    Kokkos::deep_copy(space, buffer, HostAlias<const T>(values.data(), values.size()));
    space.fence();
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
