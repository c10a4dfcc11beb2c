// One test for every metric: a pair may pass its row's threshold only if slope * product + term >= least.
#pragma once
#include <algorithm>
#include <climits>

#include "everypair/kernels/bits/cuda/warp.hpp"
#include "everypair/kernels/bits/pairs.hpp"

namespace everypair::detail::tensor {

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

// A Tversky index of at least s, for rows of weights a and b with c bits in both, means that
//   (1/s - 1 + alpha + beta) c >= alpha a + beta b.
// Divided by any `unit` of at least beta, and since b <= depth, that gives a test of c and the term depth - b:
//   (1/s - 1 + alpha + beta) / unit * c + depth - b >= alpha / unit * a + beta / unit * depth.
// Nothing is lost where the unit is beta. It is greater only where the right side could otherwise reach 2^24.
struct SimilarityTest {
  float slope_per_inverse = 0;
  float slope_offset = 0;
  float least_per_weight = 0;
  int least_offset = 0;

  static SimilarityTest of(TverskyBound bound, int depth) {
    const double least_unit = std::max(bound.beta, bound.alpha * depth / ProductTest::kMostDepth);
    const double unit = least_unit > 0 ? least_unit : 1;
    const double sum = bound.alpha + bound.beta;
    // A steeper slope makes up for the rounding of all four numbers. Tanimoto's are exact.
    const double margin = bound.alpha == 1 && bound.beta == 1 ? 0 : 0x1p-20;
    return {static_cast<float>((1 + margin) / unit), static_cast<float>((sum - 1 + margin * (sum + 1)) / unit),
            static_cast<float>(bound.alpha / unit), static_cast<int>(bound.beta / unit * depth)};
  }

  // `inverse` is at least 1/s.
  EVERYPAIR_DEVICE ProductTest for_row(float inverse, int weight) const {
    return {fminf(__fmaf_ru(slope_per_inverse, inverse, slope_offset), 4.0F * ProductTest::kMostDepth),
            least_offset + __float2int_rd(__fmul_rd(least_per_weight, static_cast<float>(weight)))};
  }
};

// Whether the samples and the histogram can go by the products alone. They know no skips, and no similarity but one.
inline bool products_suffice(const BitPairs& pairs) {
  return pairs.admits_all() && (pairs.metric == Metric::tanimoto || !is_similarity(pairs.metric));
}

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
  SimilarityTest similarity{};

  EVERYPAIR_DEVICE Overlap overlap(int product, int base, int term) const {
    return {static_cast<std::uint32_t>(base + depth - term - factor * product), static_cast<std::uint32_t>(product)};
  }

  // Exact for distances. For a similarity, it may let more pairs pass than the threshold does.
  EVERYPAIR_DEVICE ProductTest test_for(Threshold threshold, int base) const {
    if (threshold < 0) return {0, INT_MAX};
    if (fraction_bits == 0) {
      return {static_cast<float>(factor), threshold >= base + depth ? 0 : base + depth - static_cast<int>(threshold)};
    }
    const Threshold one = Threshold{1} << fraction_bits;
    if (threshold >= one) return {0, 0};
    if (base == 0) return {0, INT_MAX};  // or all pairs of empty rows would pass, as 0 >= 0
    return similarity.for_row(__fdiv_ru(__ll2float_ru(one), __ll2float_rd(one - threshold - 1)), base);
  }
};

}  // namespace everypair::detail::tensor
