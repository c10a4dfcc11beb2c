// One exact order for every metric. A pair's score is an integer, and lower is nearer: the distance itself, or for
// Tanimoto 1 - similarity in fixed point, with so many bits that different fractions never share a score. Limits and
// thresholds are then scores too.
#pragma once
#include <bit>
#include <cstdint>

#include "everypair/kernels/bits/metric.hpp"
#include "everypair/kernels/reducers/key.hpp"

namespace everypair::detail {

// A score and a row number in one integer, which orders neighbours. Its top bit is 0.
using NeighbourKey = std::uint64_t;
inline constexpr NeighbourKey kNoNeighbour = ~NeighbourKey{0};

struct Overlap {
  std::uint32_t distance;  // Hamming's for Tanimoto too
  std::uint32_t common;    // popcount(a & b) for Tanimoto; the others may leave any value
};

struct Fraction {
  std::uint64_t numerator;
  std::uint64_t denominator;
};

class ScoreScale {
 public:
  ScoreScale() = default;
  ScoreScale(Metric metric, std::int64_t width)
      : fraction_bits_(metric == Metric::tanimoto ? 2 * static_cast<int>(std::bit_width(std::uint64_t(width))) : 0),
        row_bits_(fraction_bits_ <= 30 ? 32 : 62 - fraction_bits_) {}

  // 0 unless the metric is Tanimoto.
  EVERYPAIR_FUNCTION int fraction_bits() const { return fraction_bits_; }

  // 32, but for Tanimoto on 32,768 bits or more.
  EVERYPAIR_FUNCTION int row_bits() const { return row_bits_; }

  EVERYPAIR_FUNCTION Score score(Overlap overlap) const {
    if (fraction_bits_ == 0) return overlap.distance;
    const std::uint64_t either = std::uint64_t{overlap.distance} + overlap.common;
    if (either == 0) return Score{1} << fraction_bits_;
    if (fraction_bits_ <= kShortFraction) return (Score{overlap.distance} << fraction_bits_) / either;
    const int half = fraction_bits_ / 2;
    const std::uint64_t high = std::uint64_t{overlap.distance} << half;
    return (high / either << half) + (high % either << half) / either;
  }

  // score(overlap) <= bound, mostly without dividing.
  EVERYPAIR_FUNCTION bool within(Overlap overlap, Score bound) const {
    if (fraction_bits_ == 0) return overlap.distance <= bound;
    if (fraction_bits_ > kShortFraction) return score(overlap) <= bound;
    const std::uint64_t either = std::uint64_t{overlap.distance} + overlap.common;
    return bound >> fraction_bits_ != 0 || Score{overlap.distance} << fraction_bits_ < (bound + 1) * either;
  }

  EVERYPAIR_FUNCTION NeighbourKey key(Score score, RowNumber row) const { return score << row_bits_ | row; }

  // For kNoNeighbour, a score above every pair's.
  EVERYPAIR_FUNCTION Score score_of(NeighbourKey key) const { return key >> row_bits_; }
  EVERYPAIR_FUNCTION RowNumber row_of(NeighbourKey key) const {
    return static_cast<RowNumber>(key & ((NeighbourKey{1} << row_bits_) - 1));
  }

  // The Tanimoto similarity that has this score: the last convergent with a short enough denominator of the continued
  // fraction for the middle of the score's interval.
  EVERYPAIR_FUNCTION double similarity(Score score) const {
    const std::uint64_t too_long = std::uint64_t{1} << fraction_bits_ / 2;
    Fraction rest{2 * score + 1, std::uint64_t{2} << fraction_bits_};
    Fraction earlier{0, 1};
    Fraction last{1, 0};
    while (rest.denominator != 0) {
      const std::uint64_t term = rest.numerator / rest.denominator;
      const Fraction next{term * last.numerator + earlier.numerator, term * last.denominator + earlier.denominator};
      if (next.denominator >= too_long) break;
      earlier = last;
      last = next;
      rest = {rest.denominator, rest.numerator % rest.denominator};
    }
    return static_cast<double>(last.denominator - last.numerator) / static_cast<double>(last.denominator);
  }

 private:
  // Up to here a distance times 2^fraction_bits fits 64 bits.
  static constexpr int kShortFraction = 42;

  int fraction_bits_ = 0;
  int row_bits_ = 32;
};

EVERYPAIR_FUNCTION double tanimoto(Overlap overlap) {
  return overlap.common == 0 ? 0 : overlap.common / (static_cast<double>(overlap.distance) + overlap.common);
}

// The last bin also holds similarity 1.
EVERYPAIR_FUNCTION std::int64_t tanimoto_bin(Overlap overlap, std::int64_t bins) {
  if (overlap.common == 0) return 0;
  if (overlap.distance == 0) return bins - 1;
  return overlap.common * bins / (std::int64_t{overlap.distance} + overlap.common);
}

// A pair's place in the order of all pairs: by score, then i, then j.
struct PairKey {
  Score score;
  RowNumber i;
  RowNumber j;

  EVERYPAIR_FUNCTION bool operator<(const PairKey& other) const {
    if (score != other.score) return score < other.score;
    return i != other.i ? i < other.i : j < other.j;
  }
};

// Above the key of every pair with this score.
EVERYPAIR_FUNCTION PairKey last_pair_at(Score score) { return {score, ~RowNumber{0}, ~RowNumber{0}}; }

}  // namespace everypair::detail
