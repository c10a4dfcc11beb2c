// What a similarity of bit vectors is made from. Each is a struct with
//   fraction(counts)         the similarity, exactly
//   kSquared                 whether that fraction is the similarity's square
//   kTellsRowsApart          false where only the sum of `only_i` and `only_j` matters, which is quicker to find
//   most_denominator(width)  of the fraction
//   bound()                  the weights of a Tversky index that is never below the fraction
// The vector filters, and the plan that skips tiles, know a similarity by that bound alone.
#pragma once
#include <algorithm>

#include "everypair/kernels/reducers/scores.hpp"

namespace everypair::detail {

// The bits that are set in both rows, and in one alone.
struct BitCounts {
  std::uint32_t both;
  std::uint32_t only_i;
  std::uint32_t only_j;
};

// For rows of weights a and b with c bits in both, an index of at least s means that
//   c >= least_share(s) * (row_share() * a + (1 - row_share()) * b).
struct TverskyBound {
  double alpha;
  double beta;

  double row_share() const { return alpha == beta ? 0.5 : alpha / (alpha + beta); }
  double least_share(double s) const { return s * (alpha + beta) == 0 ? 0 : 1 / (1 + (1 - s) / (s * (alpha + beta))); }
};

// The weights that a row's partners can have, since no pair has more bits in both than its lighter row has (Swamidass
// and Baldi, 2007). Both rise with the row's weight, and round outward.
class WeightBound {
 public:
  WeightBound(const TverskyBound& bound, double least_index) {
    const double of_row = bound.least_share(least_index) * bound.row_share() * (1 - kSlack);
    const double of_partner = bound.least_share(least_index) * (1 - bound.row_share()) * (1 - kSlack);
    least_ratio_ = of_row / (1 - of_partner);
    most_ratio_ = of_partner > 0 ? (1 - of_row) / of_partner : kHeaviest;
  }

  std::int64_t least(std::int64_t weight) const {
    return std::llround(std::ceil(least_ratio_ * static_cast<double>(weight)));
  }
  std::int64_t most(std::int64_t weight) const {
    return static_cast<std::int64_t>(std::min(most_ratio_ * static_cast<double>(weight), kHeaviest));
  }

 private:
  static constexpr double kSlack = 1e-12;
  static constexpr double kHeaviest = UINT32_MAX;

  double least_ratio_;
  double most_ratio_;
};

}  // namespace everypair::detail
