// Tversky's index, in which the bits of row i alone weigh alpha, and those of row j alone beta.
#pragma once
#include <algorithm>

#include "everypair/kernels/bits/metrics/similarity.hpp"

namespace everypair::detail {

struct Tversky {
  static constexpr bool kSquared = false;
  static constexpr bool kTellsRowsApart = true;

  // Alpha and beta are multiples of 1 / unit.
  std::uint32_t alpha = 1;
  std::uint32_t beta = 1;
  std::uint32_t unit = 1;

  EVERYPAIR_FUNCTION Fraction fraction(BitCounts n) const {
    return {unit * n.both, unit * n.both + alpha * n.only_i + beta * n.only_j};
  }
  std::int64_t most_denominator(std::int64_t width) const { return width * std::max({alpha, beta, unit}); }
  TverskyBound bound() const { return {static_cast<double>(alpha) / unit, static_cast<double>(beta) / unit}; }
};

}  // namespace everypair::detail
