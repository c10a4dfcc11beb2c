// What every way of computing exp shares. With x = k ln 2 + r and r small, exp(x) = 2^k exp(r): the ways differ in how
// finely k is cut, and in how they make 2^k.
#pragma once

#include "everypair/kernels/math/basic.hpp"

namespace everypair::detail {

// The form of an exp is a sum of these.
inline constexpr unsigned kExpAccurate = 0;
inline constexpr unsigned kExpFast = 1;
inline constexpr unsigned kExpBaseTwo = 2;
inline constexpr unsigned kExpNonpositive = 4;
// Intel's cores take about 200 cycles over each vector that has a subnormal product or factor. These forms give none.
inline constexpr unsigned kExpFlushed = 8;  // 0 in their place, as in the fast forms
inline constexpr unsigned kExpScaled = 16;  // times Format::kScale, so that it overflows that much sooner

inline constexpr double kLn2 = 0x1.62e42fefa39efp-1;
inline constexpr double kLog2E = 0x1.71547652b82fep0;

// The argument whose result is 2^power.
template <unsigned kForm>
EVERYPAIR_FUNCTION constexpr double exp_argument(int power) {
  return kForm & kExpBaseTwo ? power : power * kLn2;
}

template <class Real>
struct Format;
template <>
struct Format<float> {
  using Word = __UINT32_TYPE__;
  static constexpr int kFractionBits = 23;
  static constexpr int kBias = 127;
  // Adding this rounds a number to a whole one, and leaves that in the sum's lowest bits.
  static constexpr float kRounder = 0x1.8p23F;
  static constexpr float kLn2Rest = -0x1.05c610p-29F;  // ln 2 less its nearest float
  static constexpr int kScaleBits = 64;
  static constexpr float kScale = 0x1p64F;
};
template <>
struct Format<double> {
  using Word = __UINT64_TYPE__;
  static constexpr int kFractionBits = 52;
  static constexpr int kBias = 1023;
  static constexpr double kRounder = 0x1.8p52;
  static constexpr double kLn2Rest = 0x1.abc9e3b39803fp-56;
  static constexpr int kScaleBits = 512;
  static constexpr double kScale = 0x1p512;
};

// A form gives 0 where the true result is this power of two or less.
template <unsigned kForm, class Real>
inline constexpr int kExpLeastPower = kForm&(kExpFast | kExpFlushed)
                                          ? 1 - Format<Real>::kBias
                                          : -1 - Format<Real>::kBias - Format<Real>::kFractionBits;

// x in units of ln 2, plus `rounder`.
template <unsigned kForm, class T>
EVERYPAIR_FUNCTION T exp_rounded(T x, T rounder) {
  return kForm & kExpBaseTwo ? x + rounder : math::fma(x, T(kLog2E), rounder);
}

// What is left of x after k whole or fractional powers of two. All but the last step is exact.
template <unsigned kForm, class T>
EVERYPAIR_FUNCTION T exp_remainder(T x, T k) {
  if constexpr ((kForm & kExpBaseTwo) != 0) {
    return x - k;
  } else {
    const T r = math::fma(k, T(-kLn2), x);
    return kForm & kExpFast ? r : math::fma(k, T(-Format<ScalarOf<T>>::kLn2Rest), r);
  }
}

// Series::kTerms are the coefficients of a polynomial close to exp(r): a minimax fit of the relative error, with the
// first held at 1 so that exp(0) is exact. This gives one of them for the form's base, times 2^shift.
template <unsigned kForm, class Series>
EVERYPAIR_FUNCTION constexpr double exp_coefficient(int degree, int shift) {
  double value = Series::kTerms[degree];
  for (int k = 0; k < degree; ++k) value *= kForm & kExpBaseTwo ? kLn2 : 1;
  for (; shift > 0; --shift) value *= 2;
  for (; shift < 0; ++shift) value /= 2;
  return value;
}

// Horner's rule over the terms kFirst, kFirst + kStride, ... of the series, times 2^kShift.
template <unsigned kForm, class Series, int kShift = 0, int kFirst = 0, int kStride = 1, class T>
EVERYPAIR_FUNCTION T exp_horner(T r) {
  constexpr auto kTerm = static_cast<ScalarOf<T>>(exp_coefficient<kForm, Series>(kFirst, kShift));
  if constexpr (kFirst + kStride >= sizeof Series::kTerms / sizeof(double)) {
    return T(kTerm);
  } else {
    return math::fma(exp_horner<kForm, Series, kShift, kFirst + kStride, kStride>(r), r, T(kTerm));
  }
}

}  // namespace everypair::detail
