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
    const auto last = static_cast<double>((1U << bits()) - 1);
    std::uint32_t cell[kMostTreeDimensions] = {};
    each_axis([&](int k) {
      const double x = side.element(std::int64_t{row} * dimensions + k);
      const double along =
          knots != nullptr ? rank_of(x, knots + k * kKnots) * last : (x - corner[k]) * cells_per_length;
      cell[k] = static_cast<std::uint32_t>(along > 0 ? math::min(along, last) : 0);
    });

    // Each level reflects the lower bits, or exchanges them between two axes. What is left is the place in Gray's code.
    std::uint64_t code = 0;
    for (int bit = bits() - 1; bit >= 0; --bit) {
      const std::uint32_t lower = (1U << bit) - 1;
      each_axis([&](int k) {
        const std::uint32_t is_set = cell[k] >> bit & 1;
        const std::uint32_t exchanged = (cell[0] ^ cell[k]) & lower & (is_set - 1);
        cell[0] ^= exchanged | (lower & (0 - is_set));
        cell[k] ^= exchanged;
        code = code << 1 | is_set;
      });
    }
    for (int shift = 1; shift < 64; shift *= 2) code ^= code >> shift;
    return code;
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
