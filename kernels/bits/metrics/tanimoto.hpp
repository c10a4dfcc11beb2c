// Tanimoto's, or Jaccard's, similarity: the bits in both rows over the bits in either.
#pragma once
#include "everypair/kernels/bits/metrics/similarity.hpp"

namespace everypair::detail {

struct Tanimoto {
  static constexpr bool kSquared = false;
  static constexpr bool kTellsRowsApart = false;

  EVERYPAIR_FUNCTION static Fraction fraction(BitCounts n) { return {n.both, n.both + n.only_i + n.only_j}; }
  static std::int64_t most_denominator(std::int64_t width) { return width; }
  static TverskyBound bound() { return {1, 1}; }
};

}  // namespace everypair::detail
