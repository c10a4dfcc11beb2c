// The product on cards other than Hopper, where each warp multiplies alone. Bound by shared memory.
#pragma once
#include "everypair/kernels/bits/cuda/slabs.hpp"

namespace everypair::detail::tensor {

inline constexpr const char* kProductName = "mma";

// Ordinary loads read the slabs, so the barrier is enough.
EVERYPAIR_DEVICE void publish_slabs() {}

template <int kSteps, class Slab>
EVERYPAIR_DEVICE void multiply(Products& sums, const Fragment (&rows)[kSteps], const Slab* stage, int slab, bool add) {
  if (!add) sums = {};
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
#pragma unroll
    for (int octet = 0; octet < kOctets; ++octet) {
      const std::uint32_t* words = stage[slab + step].words + octet * kLanes + lane();
      multiply_octet(sums.values[octet], rows[step], words[0], words[kHalfSlabWords]);
    }
  }
}

}  // namespace everypair::detail::tensor
