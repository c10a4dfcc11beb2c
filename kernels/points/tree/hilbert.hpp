// A point's place along Hilbert's curve, by Skilling's method ("Programming the Hilbert curve", 2004). Any run of the
// curve is compact, which Morton's order cannot promise.
#pragma once
#include "everypair/kernels/points/pairs.hpp"

namespace everypair::detail::points {

inline constexpr int kMostTreeDimensions = 6;

// It fills a cube. A point outside counts as the nearest one inside.
struct HilbertCurve {
  int dimensions = 0;
  double corner[kMostTreeDimensions] = {};
  double cells_per_length = 0;

  // Where set, each axis goes by ranks and not by lengths: these ascending values of each lie equally far apart.
  static constexpr int kKnots = 512;
  const double* knots = nullptr;

  EVERYPAIR_FUNCTION int bits() const { return dimensions == 1 ? 31 : 63 / dimensions; }  // of each axis

  EVERYPAIR_FUNCTION std::uint64_t operator()(const Side& side, RowNumber row) const {
    std::uint64_t codes[1];
    place(side, row, codes);
    return codes[0];
  }

  // Of so many rows from `first` on, side by side for a CPU's vectors. The last row stands in for those past it.
  template <int kRows>
  EVERYPAIR_FUNCTION void place(const Side& side, std::int64_t first, std::uint64_t (&codes)[kRows]) const {
    const auto last = static_cast<double>((1U << bits()) - 1);
    std::uint32_t cell[kMostTreeDimensions][kRows] = {};
    each_axis([&](int k) {
      for (int n = 0; n < kRows; ++n) {
        const double x = side.element((n == 0 || first + n < side.rows ? first + n : side.rows - 1) * dimensions + k);
        const double along =
            knots != nullptr ? rank_of(x, knots + k * kKnots) * last : (x - corner[k]) * cells_per_length;
        cell[k][n] = static_cast<std::uint32_t>(along > 0 ? math::min(along, last) : 0);
      }
    });

    // Each level reflects the lower bits, or exchanges them between two axes. What is left is the place in Gray's code.
    for (std::uint64_t& code : codes) code = 0;
    for (int bit = bits() - 1; bit >= 0; --bit) {
      const std::uint32_t lower = (1U << bit) - 1;
      std::uint32_t digits[kRows] = {};
      each_axis([&](int k) {
        for (int n = 0; n < kRows; ++n) {
          const std::uint32_t is_set = cell[k][n] >> bit & 1;
          const std::uint32_t exchanged = (cell[0][n] ^ cell[k][n]) & lower & (is_set - 1);
          cell[0][n] ^= exchanged | (lower & (0 - is_set));
          cell[k][n] ^= exchanged;
          digits[n] = digits[n] << 1 | is_set;
        }
      });
      for (int n = 0; n < kRows; ++n) codes[n] = codes[n] << dimensions | digits[n];
    }
    for (std::uint64_t& code : codes) {
      for (int shift = 1; shift < 64; shift *= 2) code ^= code >> shift;
    }
  }

  // From 0 to 1 between the first knot and the last.
  EVERYPAIR_FUNCTION static double rank_of(double x, const double* own) {
    int knot = 0;
    for (int step = kKnots / 2; step > 0; step /= 2) knot += own[knot + step] <= x ? step : 0;
    const double gap = knot + 1 < kKnots ? own[knot + 1] - own[knot] : 0;
    return (knot + (gap > 0 ? (x - own[knot]) / gap : 0)) / (kKnots - 1);
  }

  // Unrolled, so that an array of the axes can stay in registers.
  template <class Action>
  EVERYPAIR_FUNCTION void each_axis(const Action& action) const {
    action(0);
    if (dimensions > 1) action(1);
    if (dimensions > 2) action(2);
    if (dimensions <= 3) return;
    action(3);
    if (dimensions > 4) action(4);
    if (dimensions > 5) action(5);
  }
};

}  // namespace everypair::detail::points
