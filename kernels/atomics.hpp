// Atomic loads and stores, for memory that other threads of a kernel may be using.
//
// Kokkos 3.4 has no public ones, and later versions make them of a read-modify-write on a GPU. There a volatile access
// is the relaxed atomic one, by the definition of PTX.
#pragma once
#include <type_traits>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail {

// These two are relaxed.
template <class T>
EVERYPAIR_FUNCTION T fresh_load(const T* place) {
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile T*>(place);
#else
  return __atomic_load_n(place, __ATOMIC_RELAXED);
#endif
}

template <class T>
EVERYPAIR_FUNCTION void fresh_store(T* place, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  *static_cast<volatile T*>(place) = value;
#else
  __atomic_store(place, &value, __ATOMIC_RELAXED);
#endif
}

template <class T>
EVERYPAIR_FUNCTION T acquire_load(const T* place) {
#ifdef __CUDA_ARCH__
  const T value = fresh_load(place);
  __threadfence();
  return value;
#else
  return __atomic_load_n(place, __ATOMIC_ACQUIRE);
#endif
}

template <class T>
EVERYPAIR_FUNCTION void release_store(T* place, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  __threadfence();
  fresh_store(place, value);
#else
  __atomic_store_n(place, value, __ATOMIC_RELEASE);
#endif
}

}  // namespace everypair::detail
