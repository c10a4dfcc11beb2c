// The cosine, or Ochiai's similarity: the bits in both rows over the geometric mean of their weights.
#pragma once
#include "everypair/kernels/bits/metrics/similarity.hpp"

namespace everypair::detail {

struct Cosine {
  static constexpr bool kSquared = true;
  static constexpr bool kTellsRowsApart = true;

  EVERYPAIR_FUNCTION static Fraction fraction(BitCounts n) {
    return {n.both * n.both, (n.both + n.only_i) * (n.both + n.only_j)};
  }
  static std::int64_t most_denominator(std::int64_t width) { return width * width; }

  // The denominator is `both` times Tanimoto's, plus only_i * only_j.
  static TverskyBound bound() { return {1, 1}; }
};

}  // namespace everypair::detail
