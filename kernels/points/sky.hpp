// Directions on the sky, and the angles between them. The series are written out, since the C libraries of processors
// and GPUs round their sines differently.
#pragma once
#include "everypair/kernels/math/basic.hpp"
#include "everypair/kernels/sum/loops.hpp"

namespace everypair::detail::points::sky {

inline constexpr double kRadiansPerDegree = 0.017453292519943295;
inline constexpr double kDegreesPerRadian = 57.29577951308232;
inline constexpr double kRightAngle = 2;  // as a squared chord

struct SineAndCosine {
  double sine;
  double cosine;
};

// Whole right angles are taken away exactly, and the rest goes into Taylor's series.
EVERYPAIR_FUNCTION SineAndCosine sine_and_cosine(double degrees) {
  const double in_one_turn = libm::fmod(degrees, 360.0);
  const double quarters = math::round(in_one_turn / 90);
  const double x = (in_one_turn - 90 * quarters) * kRadiansPerDegree;
  double sine = 1;
  double cosine = 1;
  EVERYPAIR_UNROLLED
  for (int n = 18; n > 0; n -= 2) {
    sine = 1 - x * x * (1.0 / (n * (n + 1))) * sine;
    cosine = 1 - x * x * (1.0 / (n * (n - 1))) * cosine;
  }
  sine *= x;
  const double quarter = quarters - 4 * math::floor(quarters / 4);
  if (quarter == 0) return {sine, cosine};
  if (quarter == 1) return {cosine, -sine};
  return quarter == 2 ? SineAndCosine{-sine, -cosine} : SineAndCosine{-cosine, sine};
}

EVERYPAIR_FUNCTION void unit_vector(double right_ascension, double declination, double* vector) {
  const SineAndCosine round = sine_and_cosine(right_ascension);
  const SineAndCosine up = sine_and_cosine(declination);
  vector[0] = up.cosine * round.cosine;
  vector[1] = up.cosine * round.sine;
  vector[2] = up.sine;
}

// A number that ascends with the angle between two unit vectors. Up to a right angle it is the square of their chord.
// Beyond, that loses its digits, so it is 4 over the square of the chord to the opposite point, which is no lower.
template <class T, class X, class Y>
EVERYPAIR_FUNCTION T separation(const X& x, const Y& y) {
  const auto square = [](T a, T b, T c) { return a * a + b * b + c * c; };
  const T near = square(x(0) - y(0), x(1) - y(1), x(2) - y(2));
  if (!math::any(near > T(kRightAngle))) return near;
  const T opposite = math::max(square(x(0) + y(0), x(1) + y(1), x(2) + y(2)), T(0x1p-200));
  return math::where(near > T(kRightAngle), math::max(near, T(4) / opposite), near);
}

// The angle of a separation, by halving it and then the series of the arcsine. Every step is monotonic, so this is too.
template <class T>
EVERYPAIR_FUNCTION T degrees_of(T separation) {
  const auto is_obtuse = separation > T(kRightAngle);
  const T whole = math::where(is_obtuse, T(4) / math::max(separation, T(kRightAngle)), separation);
  const T half = whole / (T(2) + math::sqrt(T(4) - whole));
  T series(1);
  EVERYPAIR_UNROLLED
  for (int n = 36; n > 0; n -= 2) series = T(1) + half * T((n - 1.0) * (n - 1) / (4 * n * (n + 1))) * series;
  const T angle = math::sqrt(half) * series * T(2 * kDegreesPerRadian);
  const T acute = math::where(whole < T(kRightAngle), math::min(angle, T(90)), T(90));
  return math::where(is_obtuse, T(180) - acute, acute);
}

// No separation above this has so small an angle, since a chord is shorter than its arc.
EVERYPAIR_FUNCTION double most_separation_at(double degrees) {
  const double arc = degrees * kRadiansPerDegree;
  const double square = arc * arc * (1 + 0x1p-45) + 0x1p-1000;
  return square <= kRightAngle ? square : 0x1p1000;
}

}  // namespace everypair::detail::points::sky
