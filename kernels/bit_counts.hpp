// Counts the bits of a word, on the host and the device alike.
#pragma once
#include <cstdint>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail {

EVERYPAIR_FUNCTION std::uint32_t ones_in(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
#if defined(__x86_64__) && !defined(__POPCNT__) && !defined(__CUDACC__)
  // Built for plain x86-64, the builtin is a call that takes several times as long.
  if (__builtin_cpu_supports("popcnt")) {
    __asm__ volatile("popcnt %0, %0" : "+r"(word) : : "cc");
    return static_cast<std::uint32_t>(word);
  }
#endif
  return __builtin_popcountll(word);
#endif
}

// The place of the lowest 1, of which there must be one.
EVERYPAIR_FUNCTION int lowest_bit(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(word)) - 1;
#else
  return __builtin_ctzll(word);
#endif
}

}  // namespace everypair::detail
