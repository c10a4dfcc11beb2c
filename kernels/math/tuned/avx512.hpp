// exp and the inverse square root on AVX-512. One shuffle looks up 16 powers of two, which halves the polynomial, and
// one instruction scales by the rest.
#pragma once

#include "everypair/kernels/math/tuned/portable.hpp"

namespace everypair::detail::tuned {

// For |r| <= ln 2 / 32.
template <class Real, bool kFast>
struct NarrowSeries;
template <>
struct NarrowSeries<float, false> {  // off by 1.6e-9
  static constexpr double kTerms[] = {1, 1, 0.5000161574804297, 0.16666718466895428};
};
template <>
struct NarrowSeries<float, true> {  // 4.3e-7
  static constexpr double kTerms[] = {1, 1.0000584884235475, 0.49999984092756944};
};
template <>
struct NarrowSeries<double, false> {  // 1.2e-17
  static constexpr double kTerms[] = {
      1, 1, 0.499999999999996, 0.1666666666441803, 0.041666666693511496, 0.008333471919927244, 0.0013888590183179282};
};
template <>
struct NarrowSeries<double, true> {  // 5.6e-15
  static constexpr double kTerms[] = {
      1, 1, 0.49999999986904986, 0.16666666672702948, 0.041667572142871694, 0.008333272496767498};
};

// 2^(j/16) times a constant, for j in the lowest bits of each lane.
EVERYPAIR_FUNCTION Lanes<float> sixteenths(Lanes<float> j, float factor) {
  constexpr isa::Floats kTable = {1.0F,       1.0442737F, 1.0905077F, 1.1387886F, 1.1892071F, 1.2418578F,
                                  1.2968396F, 1.3542556F, 1.4142135F, 1.4768262F, 1.5422108F, 1.6104903F,
                                  1.6817929F, 1.7562522F, 1.8340081F, 1.9152066F};
  return Lanes<float>(isa::look_up(kTable * factor, j.vector));
}
EVERYPAIR_FUNCTION Lanes<double> sixteenths(Lanes<double> j, double factor) {
  constexpr isa::Doubles kFirstHalf = {0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0,
                                       0x1.2387a6e756238p+0, 0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0,
                                       0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0};
  constexpr isa::Doubles kSecondHalf = {0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0,
                                        0x1.9c49182a3f090p+0, 0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0,
                                        0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};
  return Lanes<double>(isa::look_up(kFirstHalf * factor, kSecondHalf * factor, j.vector));
}

template <unsigned kForm, class Real>
EVERYPAIR_FUNCTION Lanes<Real> exp(Lanes<Real> x) {
  using F = Format<Real>;
  using Series = NarrowSeries<Real, (kForm & kExpFast) != 0>;
  if constexpr ((kForm & kExpNonpositive) == 0) x = math::min(x, exp_argument<kForm>(F::kBias + 2));
  const Lanes<Real> rounder = F::kRounder / 16;
  const auto rounded = exp_rounded<kForm>(x, rounder);
  const auto k = rounded - rounder;
  const auto r = exp_remainder<kForm>(x, k);
  const auto entry = sixteenths(rounded, kForm & kExpScaled ? F::kScale : 1);
  const auto mantissa = math::fma(entry * r, exp_horner<kForm, Series, 0, 1>(r), entry);
  const Lanes<Real> least = exp_argument<kForm>(kExpLeastPower<kForm, Real>);
  return Lanes<Real>(isa::scale_above(mantissa.vector, k.vector, x.vector, least.vector));
}

EVERYPAIR_FUNCTION Lanes<float> rsqrt(Lanes<float> x) {
  const Lanes<float> y(isa::rsqrt_estimate(x.vector));
  return rsqrt_corrected(y, rsqrt_residual(x, y) * 0.5);
}

EVERYPAIR_FUNCTION Lanes<float> fast_rsqrt(Lanes<float> x) { return rsqrt(x); }

EVERYPAIR_FUNCTION Lanes<double> rsqrt(Lanes<double> x) {
  const Lanes<double> y(isa::rsqrt_estimate(x.vector));
  const auto e = rsqrt_residual(x, y);
  return rsqrt_corrected(y, e * math::fma(e, math::fma(e, 0.3125, 0.375), 0.5));
}

EVERYPAIR_FUNCTION Lanes<double> fast_rsqrt(Lanes<double> x) {
  const Lanes<double> y(isa::rsqrt_estimate(x.vector));
  const auto e = rsqrt_residual(x, y);
  return rsqrt_corrected(y, e * math::fma(e, 0.375, 0.5));
}

}  // namespace everypair::detail::tuned
