// The certain filter's bound; docs/accuracy.md has the proof. Each row becomes a vector z, in such a way that a pair's
// cost, which rises as its value gets worse, is h(i) + h(j) - z(i) . z(j). A matrix unit multiplies rounded copies of
// the z. With p its product, low(i) + low(j) - p <= cost <= high(i) + high(j) - p, for the value as `Pairs` computes
// it.
#pragma once
#include "everypair/kernels/points/pairs.hpp"

namespace everypair::detail::points {

constexpr bool has_filter(Metric metric) { return metric != Metric::manhattan && metric != Metric::chebyshev; }

// Floats on one side of a double. NaN stays NaN.
EVERYPAIR_FUNCTION float float_below(double number) {
  constexpr double kMost = 1e38;
  if (number < -kMost) return -HUGE_VALF;
  if (number > kMost) number = kMost;
  return static_cast<float>(number - (math::abs(number) * 0x1p-23 + 0x1p-125));
}
EVERYPAIR_FUNCTION float float_above(double number) { return -float_below(-number); }

// z = (row - centre) * scale, where for the cosine the row first gets the length 1. Any centre and any power of two
// from 2^-510 to 2^500 are right; good ones make the bound tight.
struct Frame {
  // Of a typical row's largest element. Half precision then has room for rows a thousand times as large.
  static constexpr double kTypicalSize = 64;

  const double* centre = nullptr;  // on the device; zeros for `dot`
  double scale = 1;
};

// What a row's elements are multiplied by, one factor after the other, before the frame applies.
struct RowFactors {
  double scale = 1;
  double inverse_length = 1;

  EVERYPAIR_FUNCTION RowFactors(const Side& side, RowNumber row) : scale(side.scale(row)) {
    if (side.squares != nullptr) inverse_length = side.squares[row] > 0 ? 1 / math::sqrt(side.squares[row]) : 0;
  }

  EVERYPAIR_FUNCTION double operator()(double element) const { return element * scale * inverse_length; }
};

struct Costs {
  Metric metric;
  double query_scale;  // for `dot` alone, the queries have a frame of their own
  double input_scale;

  // No pair whose value is this or better costs more.
  EVERYPAIR_FUNCTION float most_at(double value) const {
    if (metric == Metric::dot) return float_above(-value * query_scale * input_scale);
    if (metric == Metric::cosine) return float_above((1 - value) * input_scale * input_scale);
    return float_above(value * input_scale * (value * input_scale) / 2);
  }
};

// How a matrix unit rounds.
struct Rounding {
  double typical_residual;  // |z - rounded z| / |z|. Any positive number is right.
  double accumulation;      // at most this share of |a| |b| separates its product of rounded rows from their true one
};

// Fills in each place's `low` and `high`.
struct RowBounds {
  Metric metric;
  std::int64_t dimensions;
  double scale;
  Rounding rounding;
  float* low;
  float* high;

  // From the sums of the squares of z, and of z less its rounded copy.
  EVERYPAIR_FUNCTION void set(std::int64_t place, const RowFactors& factors, double squares, double residuals) const {
    const double length = math::sqrt(squares) + math::sqrt(residuals);
    const double share = rounding.typical_residual + rounding.accumulation + 0x1p-30;
    double error = (residuals / rounding.typical_residual + share * length * length) / 2 + 0x1p-50;
    double h = metric == Metric::dot ? 0 : squares / 2;
    if (metric == Metric::cosine) {
      error += static_cast<double>(dimensions + 8) * 0x1p-50 * scale * scale;
      if (factors.inverse_length == 0) h += scale * scale / 2;
    }
    low[place] = float_below(h - error);
    high[place] = float_above(h + error);
  }

  // For a row too large for the unit's numbers, which is packed as zeros. All its pairs pass.
  EVERYPAIR_FUNCTION void set_unbounded(std::int64_t place) const {
    low[place] = -HUGE_VALF;
    high[place] = HUGE_VALF;
  }

  // None of its pairs passes.
  EVERYPAIR_FUNCTION void set_padding(std::int64_t place) const { low[place] = high[place] = NAN; }
};

}  // namespace everypair::detail::points
