// One test for every metric: a pair may pass its row's threshold only if slope * product + term >= least.
#pragma once
#include <climits>

#include "everypair/kernels/bits/cuda/warp.hpp"
#include "everypair/kernels/bits/score.hpp"

namespace everypair::detail::tensor {

// The highest score that a row can still use.
using Threshold = std::int64_t;
inline constexpr Threshold kNothingPasses = -1;
inline constexpr Threshold kAllPass = INT64_MAX;

// Integers below 2^24, read as floats, are evenly spaced from 0 up. One fused multiply-add, on the units that the rest
// of the kernel leaves idle, thus gives the floor of slope * product + term. Larger results still compare as larger.
struct alignas(8) ProductTest {
  static constexpr int kMostDepth = (1 << 23) - 1;

  float slope;
  int least;

  EVERYPAIR_DEVICE int value(int product, int term) const {
    float sum;  // written out, so that no compiler option flushes these floats to zero
    asm("fma.rm.f32 %0, %1, %2, %3;" : "=f"(sum) : "f"(slope), "f"(__int_as_float(product)), "f"(__int_as_float(term)));
    return __float_as_int(sum);
  }
  EVERYPAIR_DEVICE bool shut() const { return least == INT_MAX; }
};

// distance = base of the row + depth - term of the column - factor * product.
//
//                  product                               factor   base   depth - term
//   narrow rows    bits that agree                       1        0      128 or 256
//   bit vectors    |a & b|                               2        |a|    |b|
//   sequences      |a & b| + |~known_a & known_b|        1        0      |known_b|
struct Measure {
  int depth;
  int factor;
  int fraction_bits;  // as in ScoreScale

  EVERYPAIR_DEVICE Overlap overlap(int product, int base, int term) const {
    return {static_cast<std::uint32_t>(base + depth - term - factor * product), static_cast<std::uint32_t>(product)};
  }

  // Exact for distances. A similarity of at least s means (1 + 1/s) |a & b| >= |a| + |b|, and that slope is rounded up.
  EVERYPAIR_DEVICE ProductTest test_for(Threshold threshold, int base) const {
    if (threshold < 0) return {0, INT_MAX};
    if (fraction_bits == 0) {
      return {static_cast<float>(factor), threshold >= base + depth ? 0 : base + depth - static_cast<int>(threshold)};
    }
    const Threshold one = Threshold{1} << fraction_bits;
    if (threshold >= one) return {0, 0};
    const float inverse = __fdiv_ru(__ll2float_ru(one), __ll2float_rd(one - threshold - 1));
    return {fminf(__fadd_ru(inverse, 1), 4.0F * ProductTest::kMostDepth), base + depth};
  }
};

}  // namespace everypair::detail::tensor
