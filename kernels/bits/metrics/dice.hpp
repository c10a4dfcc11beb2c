// Dice's similarity: the bits in both rows over their mean weight.
#pragma once
#include "everypair/kernels/bits/metrics/similarity.hpp"

namespace everypair::detail {

struct Dice {
  static constexpr bool kSquared = false;
  static constexpr bool kTellsRowsApart = false;

  EVERYPAIR_FUNCTION static Fraction fraction(BitCounts n) { return {2 * n.both, 2 * n.both + n.only_i + n.only_j}; }
  static std::int64_t most_denominator(std::int64_t width) { return 2 * width; }
  static TverskyBound bound() { return {0.5, 0.5}; }
};

}  // namespace everypair::detail
