// The arithmetic of a distance in each kind of space (docs/accuracy.md), and bounds on it between boxes. A pair has a
// sum, and its value ascends with that. T is double, or Lanes of it.
#pragma once
#include <cstdint>

#include "everypair/kernels/metric.hpp"
#include "everypair/kernels/points/skewed_cell.hpp"
#include "everypair/kernels/points/sky.hpp"

namespace everypair::detail::points {

// Each rule gives a dimension's term, and adds it to the sum so far, which starts at 0.
struct Adding {
  template <class T>
  EVERYPAIR_FUNCTION static T add(T sum, T term) {
    return sum + term;
  }
};
struct SquaredDifferences : Adding {
  template <class T>
  EVERYPAIR_FUNCTION static T term(T a, T b) {
    return (a - b) * (a - b);
  }
};
struct Products : Adding {
  template <class T>
  EVERYPAIR_FUNCTION static T term(T a, T b) {
    return a * b;
  }
};
struct Differences : Adding {
  template <class T>
  EVERYPAIR_FUNCTION static T term(T a, T b) {
    return math::abs(a - b);
  }
};
struct LargestDifference : Differences {
  template <class T>
  EVERYPAIR_FUNCTION static T add(T sum, T term) {
    return math::max(sum, term);
  }
};

// Points in a box or cell lie less than one length or edge from the origin, and those on the sky are unit vectors.
struct Space {
  enum class Kind : std::uint8_t { open, box, skewed, sky };

  Kind kind = Kind::open;
  const double* lengths = nullptr;  // of a box, on the device; infinite along an open axis
  const SkewedCell* cell = nullptr;

  EVERYPAIR_FUNCTION bool is_open() const { return kind == Kind::open; }
};

// The size of a difference's nearest image. The least of the three is exact.
template <class T>
EVERYPAIR_FUNCTION T nearest_image(T difference, double length) {
  const T size = math::abs(difference);
  return math::min(math::min(size, T(2 * length) - size), math::abs(T(length) - size));
}

// The least and the most size of the differences from `below` to `-above`, and of their nearest images.
template <class T>
EVERYPAIR_FUNCTION T least_size(T below, T above) {
  return math::max(math::max(below, above), T(0));
}
template <class T>
EVERYPAIR_FUNCTION T most_size(T below, T above) {
  return -math::min(below, above);
}
template <class T>
EVERYPAIR_FUNCTION T least_image(T below, T above, double length) {
  const T least = least_size(below, above);
  const T most = most_size(below, above);
  return math::min(math::min(least, T(2 * length) - most), least_size(least - T(length), T(length) - most));
}
template <class T>
EVERYPAIR_FUNCTION T most_image(T below, T above, double length) {
  const T least = least_size(below, above);
  const T most = most_size(below, above);
  return math::min(math::min(most, T(2 * length) - least), math::max(T(length) - least, most - T(length)));
}

// `axes.each_axis(action)` goes through the dimensions, and `x(k)` and `y(k)` give two points' coordinates. For two
// boxes, `below(k)` is the first's least less the second's most, and `above(k)` the same the other way round.
struct Distance {
  Metric metric;
  Space space;

  template <class Action>
  EVERYPAIR_FUNCTION void with_rule(const Action& action) const {
    if (metric == Metric::euclidean) return action(SquaredDifferences{});
    if (metric == Metric::manhattan) return action(Differences{});
    action(LargestDifference{});
  }

  template <class T>
  EVERYPAIR_FUNCTION T value_of(T sum) const {
    if (space.kind == Space::Kind::sky) return sky::degrees_of(sum);
    return metric == Metric::euclidean ? math::sqrt(sum) : sum;
  }

  // No sum above this has so low a value.
  EVERYPAIR_FUNCTION double most_sum_at(double value) const {
    if (space.kind == Space::Kind::sky) return sky::most_separation_at(value);
    return metric == Metric::euclidean ? value * value * (1 + 0x1p-50) + DBL_MIN : value;
  }

  template <class T, class Axes, class X, class Y>
  EVERYPAIR_FUNCTION T sum(const Axes& axes, const X& x, const Y& y) const {
    if (space.kind == Space::Kind::sky) return sky::separation<T>(x, y);
    if (space.kind == Space::Kind::skewed) return space.cell->nearest_square(x(0) - y(0), x(1) - y(1), x(2) - y(2));
    return add_up<T>(axes, [&](int k) {
      return space.kind == Space::Kind::box ? nearest_image(x(k) - y(k), space.lengths[k]) : x(k) - y(k);
    });
  }

  // Except in a skewed cell, both bounds take the same rounded steps as a pair's sum, and rounding is monotonic.
  template <class T, class Axes, class Below, class Above>
  EVERYPAIR_FUNCTION T least_sum(const Axes& axes, const Below& below, const Above& above) const {
    if (space.kind == Space::Kind::skewed) return space.cell->least_square<T>(below, above);
    return add_up<T>(axes, [&](int k) {
      return space.kind == Space::Kind::box ? least_image(below(k), above(k), space.lengths[k])
                                            : least_size(below(k), above(k));
    });
  }

  template <class T, class Axes, class Below, class Above>
  EVERYPAIR_FUNCTION T most_sum(const Axes& axes, const Below& below, const Above& above) const {
    if (space.kind == Space::Kind::skewed) return space.cell->most_square<T>(below, above);
    const T most = add_up<T>(axes, [&](int k) {
      return space.kind == Space::Kind::box ? most_image(below(k), above(k), space.lengths[k])
                                            : most_size(below(k), above(k));
    });
    return space.kind == Space::Kind::sky ? math::where(most <= T(sky::kRightAngle), most, T(0x1p1000)) : most;
  }

 private:
  template <class T, class Axes, class Difference>
  EVERYPAIR_FUNCTION T add_up(const Axes& axes, const Difference& difference) const {
    T total(0);
    with_rule(
        [&](auto rule) { axes.each_axis([&](int k) { total = rule.add(total, rule.term(difference(k), T(0))); }); });
    return total;
  }
};

}  // namespace everypair::detail::points
