// Nearest images in a periodic cell of any skew, and bounds on their distances. T is double, or Lanes of it.
#pragma once
#include <cfloat>

#include "everypair/kernels/math/basic.hpp"

namespace everypair::detail::points {

// By the shortest edges of its lattice. Where there are fewer than three, the rest are zeros of a vast width.
struct SkewedCell {
  static constexpr int kNeighbours = 13;

  double edges[3][3] = {};
  double duals[3][3] = {};  // the inner product with one is a vector's share of that edge
  double widths[3] = {1e300, 1e300, 1e300};
  double neighbours[kNeighbours][3] = {};  // the sums of edges with factors of -1, 0 and 1, without their opposites
  double size = 0;                         // the sum of the edges' absolute components
  double surely_nearest = 0;               // no neighbour comes near to an image whose square is below this

  // Takes whole edges from a point until each share is below 1 in size. A pass gains some 50 bits.
  EVERYPAIR_FUNCTION void bring_near(double* x) const {
    constexpr int kMostPasses = 32;
    for (int pass = 0; pass < kMostPasses; ++pass) {
      double whole[3];
      for (int k = 0; k < 3; ++k) {
        const double share = inner(x, duals[k]);
        whole[k] = share < 0 ? math::ceil(share) : math::floor(share);
      }
      if (whole[0] == 0 && whole[1] == 0 && whole[2] == 0) return;
      for (int k = 0; k < 3; ++k) {
        for (int axis = 0; axis < 3; ++axis) x[axis] = math::fma(-whole[k], edges[k][axis], x[axis]);
      }
    }
  }

  template <class T>
  EVERYPAIR_FUNCTION T nearest_square(T x, T y, T z) const {
    T image[3] = {x, y, z};
    T rests[3];
    round_off(image, rests);
    T square = square_of(image[0], image[1], image[2]);
    if (math::all(square < T(surely_nearest))) return square;
    for (const auto& step : neighbours) {
      const T sign = math::sign(inner(image, step));
      square = math::min(
          square, square_of(image[0] - sign * T(step[0]), image[1] - sign * T(step[1]), image[2] - sign * T(step[2])));
    }
    return square;
  }

  // Of the differences from `below(axis)` to `-above(axis)`. Either the image that rounding gives their centre is the
  // nearest, or one that lies a further edge away. And none is nearer than the faces of any edge allow.
  template <class T, class Below, class Above>
  EVERYPAIR_FUNCTION T least_square(const Below& below, const Above& above) const {
    const Differences<T> box = differences<T>(below, above);
    T by_faces(0);
    T by_others(DBL_MAX);
    for (int k = 0; k < 3; ++k) {
      T spread(0);
      for (int axis = 0; axis < 3; ++axis) spread = spread + box.half[axis] * T(math::abs(duals[k][axis]));
      by_faces = math::max(by_faces, T(widths[k]) * (math::abs(box.rests[k]) - spread));
      by_others = math::min(by_others, T(widths[k]) * (T(1) - math::abs(box.rests[k]) - spread));
    }
    const auto gap = [&](int axis) { return math::max(math::abs(box.centre[axis]) - box.half[axis], T(0)); };
    const T by_rounding = math::sqrt(square_of(gap(0), gap(1), gap(2)));
    const T least = math::max(math::max(by_faces, math::min(by_rounding, by_others)) - box.slack, T(0));
    return math::max(least * least - T(DBL_MIN), T(0));
  }

  template <class T, class Below, class Above>
  EVERYPAIR_FUNCTION T most_square(const Below& below, const Above& above) const {
    const Differences<T> box = differences<T>(below, above);
    const auto far = [&](int axis) { return math::abs(box.centre[axis]) + box.half[axis] + box.slack; };
    return square_of(far(0), far(1), far(2)) + T(DBL_MIN);
  }

 private:
  template <class T>
  struct Differences {
    T centre[3];  // less its rounded shares
    T rests[3];   // of those shares
    T half[3];
    T slack;  // a thousand times what rounding can add to a pair's distance or to a bound
  };

  template <class T>
  EVERYPAIR_FUNCTION static T inner(const T* a, const double* b) {
    return a[0] * T(b[0]) + a[1] * T(b[1]) + a[2] * T(b[2]);
  }

  template <class T>
  EVERYPAIR_FUNCTION static T square_of(T x, T y, T z) {
    return x * x + y * y + z * z;
  }

  template <class T>
  EVERYPAIR_FUNCTION void round_off(T* vector, T* rests) const {
    for (int k = 0; k < 3; ++k) rests[k] = inner(vector, duals[k]);
    for (int k = 0; k < 3; ++k) {
      const T whole = math::round(rests[k]);
      rests[k] = rests[k] - whole;
      for (int axis = 0; axis < 3; ++axis) vector[axis] = vector[axis] - whole * T(edges[k][axis]);
    }
  }

  template <class T, class Below, class Above>
  EVERYPAIR_FUNCTION Differences<T> differences(const Below& below, const Above& above) const {
    Differences<T> box;
    T extent(size);
    const auto take = [&](int axis) {
      box.centre[axis] = (below(axis) - above(axis)) * T(0.5);
      box.half[axis] = (below(axis) + above(axis)) * T(-0.5);
      extent = extent + math::abs(box.centre[axis]) + box.half[axis];
    };
    take(0);
    take(1);
    take(2);
    box.slack = extent * T(0x1p-40);
    round_off(box.centre, box.rests);
    return box;
  }
};

}  // namespace everypair::detail::points
