// Counts the bits of a word, on the host and the device alike.
#pragma once
#include <cstdint>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail {

EVERYPAIR_FUNCTION int count_bits(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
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
