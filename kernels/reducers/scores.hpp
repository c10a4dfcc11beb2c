// How the values of a search become scores, and back. On bits a distance is its own score, and a similarity is a
// fraction, whose score is 1 - similarity in fixed point, with so many bits that different fractions never share one.
// On points a value is a double. Limits and thresholds are then scores too, and every comparison is exact.
#pragma once
#include <bit>
#include <cmath>
#include <cstdint>

#include "everypair/kernels/reducers/key.hpp"

namespace everypair::detail {

// The highest score that a row can still use.
using Threshold = std::int64_t;
inline constexpr Threshold kNothingPasses = -1;
inline constexpr Threshold kAllPass = INT64_MAX;

// From 0 to 1. 0/0 is 0.
struct Fraction {
  static constexpr std::int64_t kMostDenominator = INT32_MAX;

  std::uint32_t numerator;
  std::uint32_t denominator;

  EVERYPAIR_FUNCTION double value() const {
    return static_cast<double>(static_cast<std::int32_t>(numerator)) /
           static_cast<std::int32_t>(denominator + (denominator == 0));  // a branch would keep loops from vectorising
  }
};

class ScoreScale {
 public:
  static ScoreScale of_distances(std::int64_t most) { return {static_cast<Score>(most), 0, false}; }

  // Where `squared`, a fraction is the square of the similarity.
  static ScoreScale of_fractions(std::int64_t most_denominator, bool squared = false) {
    const int bits = 2 * static_cast<int>(std::bit_width(static_cast<std::uint64_t>(most_denominator)));
    return {Score{1} << bits, bits, squared};
  }

  // Where `descending`, a higher number is better.
  static ScoreScale of_numbers(bool descending) {
    ScoreScale scale(score_of_number(HUGE_VAL), 0, false);
    scale.sign_ = descending ? -1 : 1;
    return scale;
  }

  ScoreScale() = default;

  EVERYPAIR_FUNCTION Score worst() const { return worst_; }
  EVERYPAIR_FUNCTION int fraction_bits() const { return fraction_bits_; }
  EVERYPAIR_FUNCTION bool has_fractions() const { return fraction_bits_ != 0; }
  EVERYPAIR_FUNCTION bool is_squared() const { return squared_; }
  EVERYPAIR_FUNCTION bool has_numbers() const { return sign_ != 0; }

  // The value that a result shows, for numbers and fractions.
  EVERYPAIR_FUNCTION double value(Score score) const {
    return has_numbers() ? sign_ * number_of_score(score) + 0.0 : similarity(fraction(score));
  }

  // For numbers. A value times the sign is lower where it is better.
  EVERYPAIR_FUNCTION double sign() const { return sign_; }
  EVERYPAIR_FUNCTION Score score(double value) const { return score_of_number(sign_ * value); }

  // The rest is for fractions.
  EVERYPAIR_FUNCTION Score score(Fraction fraction) const {
    const std::uint64_t whole = fraction.denominator;
    const std::uint64_t rest = fraction.denominator - fraction.numerator;
    if (whole == 0) return worst_;
    if (fraction_bits_ <= kShortFraction) return (rest << fraction_bits_) / whole;
    const int half = fraction_bits_ / 2;
    return ((rest << half) / whole << half) + ((rest << half) % whole << half) / whole;
  }

  // score(fraction) <= most, without dividing.
  EVERYPAIR_FUNCTION bool within(Fraction fraction, Score most) const {
    const std::uint64_t rest = fraction.denominator - fraction.numerator;
    if (most >= worst_) return true;
    if (fraction_bits_ <= kShortFraction) return rest << fraction_bits_ < (most + 1) * fraction.denominator;
    return Wide{rest} << fraction_bits_ < Wide{most + 1} * fraction.denominator;
  }

  // The fraction that has this score, in its lowest terms: the last convergent with a short enough denominator of the
  // continued fraction for the middle of the score's interval.
  EVERYPAIR_FUNCTION Fraction fraction(Score score) const {
    struct Ratio {
      std::uint64_t above;
      std::uint64_t below;
    };
    const std::uint64_t too_long = std::uint64_t{1} << fraction_bits_ / 2;
    Ratio rest{2 * score + 1, std::uint64_t{2} << fraction_bits_};
    Ratio earlier{0, 1};
    Ratio last{1, 0};
    while (rest.below != 0) {
      const std::uint64_t term = rest.above / rest.below;
      const Ratio next{term * last.above + earlier.above, term * last.below + earlier.below};
      if (next.below >= too_long) break;
      earlier = last;
      last = next;
      rest = {rest.below, rest.above % rest.below};
    }
    return {static_cast<std::uint32_t>(last.below - last.above), static_cast<std::uint32_t>(last.below)};
  }

  // The nearest double.
  EVERYPAIR_FUNCTION double similarity(Fraction fraction) const {
    if (!squared_ || fraction.numerator == 0) return fraction.value();
    const double above = fraction.numerator;
    const double below = fraction.denominator;
    // One step of Newton's method, from the exact residual, mends the rounding of the quotient.
    const double root = std::sqrt(above / below);
    const double square = root * root;
    const double residual = std::fma(-std::fma(root, root, -square), below, std::fma(-square, below, above));
    return root + residual / (2 * root * below);
  }

  // Of so many equal bins from 0 to 1. The last also holds 1.
  EVERYPAIR_FUNCTION std::int64_t bin(Fraction fraction, std::int64_t bins) const {
    if (fraction.numerator == 0) return 0;
    if (fraction.numerator == fraction.denominator) return bins - 1;
    if (!squared_) return fraction.numerator * bins / fraction.denominator;
    const double root = std::sqrt(static_cast<double>(fraction.numerator) / fraction.denominator);
    auto bin = static_cast<std::uint64_t>(root * static_cast<double>(bins)) + 1;
    while (Wide{bin * bin} * fraction.denominator >
           Wide{fraction.numerator} * static_cast<std::uint64_t>(bins * bins)) {
      --bin;
    }
    return static_cast<std::int64_t>(bin);
  }

 private:
  using Wide = __uint128_t;

  // Up to here a numerator times 2^fraction_bits fits 64 bits.
  static constexpr int kShortFraction = 42;

  ScoreScale(Score worst, int fraction_bits, bool squared)
      : worst_(worst), fraction_bits_(fraction_bits), squared_(squared) {}

  Score worst_ = 0;
  int fraction_bits_ = 0;
  bool squared_ = false;
  std::int8_t sign_ = 0;
};

// A result's column of values. One of the two is null.
struct ValueColumn {
  std::int32_t* integers;
  double* reals;

  EVERYPAIR_FUNCTION void set(std::int64_t place, const ScoreScale& scale, Score score) const {
    if (integers != nullptr) integers[place] = static_cast<std::int32_t>(score);
    if (reals != nullptr) reals[place] = scale.value(score);
  }
};

}  // namespace everypair::detail
