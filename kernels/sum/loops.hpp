// Small aids for loops that are written once over any lane type.
#pragma once
#include <cstdint>

#include "everypair/kernels/math/lanes.hpp"

// Arrays stay in registers only where their loops are unrolled, and cold loops compile sooner where they are not.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define EVERYPAIR_UNROLLED _Pragma("unroll")
#define EVERYPAIR_ROLLED _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define EVERYPAIR_UNROLLED
#define EVERYPAIR_ROLLED
#else
#define EVERYPAIR_UNROLLED _Pragma("GCC unroll 128")
#define EVERYPAIR_ROLLED _Pragma("GCC unroll 1")
#endif

namespace everypair::detail {

template <class T>
EVERYPAIR_FUNCTION T load_lanes(const ScalarOf<T>* from) {
  if constexpr (kIsLanes<T>) {
    return T::load(from);
  } else {
    return *from;
  }
}

template <class T>
EVERYPAIR_FUNCTION void store_lanes(T value, ScalarOf<T>* to) {
  if constexpr (kIsLanes<T>) {
    value.store(to);
  } else {
    *to = value;
  }
}

// Lane k is bit k.
template <class T>
EVERYPAIR_FUNCTION MaskOf<T> mask_of_bits(std::uint32_t bits) {
  if constexpr (kIsLanes<T>) {
    return MaskOf<T>::from_bits(bits);
  } else {
    return (bits & 1U) != 0;
  }
}

template <class Mask>
EVERYPAIR_FUNCTION unsigned bits_of_mask(Mask mask) {
  if constexpr (std::is_same_v<Mask, bool>) {
    return mask ? 1 : 0;
  } else {
    return mask.to_bits();
  }
}

// The greatest power of two that is at most `wanted`, within limits that are powers of two.
EVERYPAIR_FUNCTION constexpr int power_of_two_within(int wanted, int least, int most) {
  while (most > wanted && most > least) most /= 2;
  return most;
}

}  // namespace everypair::detail
