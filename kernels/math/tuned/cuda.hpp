// exp, roots and reciprocals on NVIDIA GPUs. In single precision the special-function unit does them in one
// instruction. Double precision is bound by its own arithmetic unit, so all that handles range is done on a double's
// upper 32 bits, in units that would stand idle. Nothing branches, and nothing needs setting up or a converged warp.
//
// That unit bounds a Gaussian sum in single precision, yet moving an eighth of its exps to the FMA units gains nothing.
#pragma once

#include "everypair/kernels/math/tuned/portable.hpp"

namespace everypair::detail::tuned {

// For -ln 2 / 64 <= r <= 0.
template <bool kFast>
struct NarrowSeries {  // off by 2.0e-18
  static constexpr double kTerms[] = {
      1, 1, 0.4999999999972071, 0.1666666648054283, 0.04166624044623386, 0.008292642413583228};
};
template <>
struct NarrowSeries<true> {  // 4.9e-15
  static constexpr double kTerms[] = {1, 1, 0.49999999673167533, 0.16666523865466337, 0.041472938225782845};
};

struct SixtyFourths {
  __UINT64_TYPE__ entries[64];
};

// The bits of 2^(j/64), less j in the place below the exponent, so that adding any k there needs no mask.
EVERYPAIR_FUNCTION constexpr SixtyFourths tabulate_sixty_fourths() {
  constexpr double kPowers[64] = {
      0x1.0000000000000p+0, 0x1.02c9a3e778061p+0, 0x1.059b0d3158574p+0, 0x1.0874518759bc8p+0, 0x1.0b5586cf9890fp+0,
      0x1.0e3ec32d3d1a2p+0, 0x1.11301d0125b51p+0, 0x1.1429aaea92de0p+0, 0x1.172b83c7d517bp+0, 0x1.1a35beb6fcb75p+0,
      0x1.1d4873168b9aap+0, 0x1.2063b88628cd6p+0, 0x1.2387a6e756238p+0, 0x1.26b4565e27cddp+0, 0x1.29e9df51fdee1p+0,
      0x1.2d285a6e4030bp+0, 0x1.306fe0a31b715p+0, 0x1.33c08b26416ffp+0, 0x1.371a7373aa9cbp+0, 0x1.3a7db34e59ff7p+0,
      0x1.3dea64c123422p+0, 0x1.4160a21f72e2ap+0, 0x1.44e086061892dp+0, 0x1.486a2b5c13cd0p+0, 0x1.4bfdad5362a27p+0,
      0x1.4f9b2769d2ca7p+0, 0x1.5342b569d4f82p+0, 0x1.56f4736b527dap+0, 0x1.5ab07dd485429p+0, 0x1.5e76f15ad2148p+0,
      0x1.6247eb03a5585p+0, 0x1.6623882552225p+0, 0x1.6a09e667f3bcdp+0, 0x1.6dfb23c651a2fp+0, 0x1.71f75e8ec5f74p+0,
      0x1.75feb564267c9p+0, 0x1.7a11473eb0187p+0, 0x1.7e2f336cf4e62p+0, 0x1.82589994cce13p+0, 0x1.868d99b4492edp+0,
      0x1.8ace5422aa0dbp+0, 0x1.8f1ae99157736p+0, 0x1.93737b0cdc5e5p+0, 0x1.97d829fde4e50p+0, 0x1.9c49182a3f090p+0,
      0x1.a0c667b5de565p+0, 0x1.a5503b23e255dp+0, 0x1.a9e6b5579fdbfp+0, 0x1.ae89f995ad3adp+0, 0x1.b33a2b84f15fbp+0,
      0x1.b7f76f2fb5e47p+0, 0x1.bcc1e904bc1d2p+0, 0x1.c199bdd85529cp+0, 0x1.c67f12e57d14bp+0, 0x1.cb720dcef9069p+0,
      0x1.d072d4a07897cp+0, 0x1.d5818dcfba487p+0, 0x1.da9e603db3285p+0, 0x1.dfc97337b9b5fp+0, 0x1.e502ee78b3ff6p+0,
      0x1.ea4afa2a490dap+0, 0x1.efa1bee615a27p+0, 0x1.f50765b6e4540p+0, 0x1.fa7c1819e90d8p+0};
  SixtyFourths table{};
  for (__UINT64_TYPE__ j = 0; j < 64; ++j)
    table.entries[j] = __builtin_bit_cast(__UINT64_TYPE__, kPowers[j]) - (j << 46);
  return table;
}

// 2^(k/64), with an exponent that wraps round. The table stays in the L1 cache.
EVERYPAIR_FUNCTION double sixty_fourths(unsigned k) {
  alignas(128) static constexpr SixtyFourths kTable = tabulate_sixty_fourths();
  const __UINT64_TYPE__* place;  // one instruction fewer than the compiler would take
  asm("mad.wide.u32 %0, %1, 8, %2;" : "=l"(place) : "r"(k % 64), "l"(kTable.entries));
  const __UINT64_TYPE__ entry = __ldg(place);
  return __hiloint2double((entry >> 32) + (k << 14), entry);
}

EVERYPAIR_FUNCTION unsigned upper_word(double x) { return __double2hiint(x); }
EVERYPAIR_FUNCTION double with_upper_word(double x, unsigned word) { return __hiloint2double(word, __double2loint(x)); }

// Brings a number that is past the range of results, infinity included, to about its edge. NaN stays.
template <unsigned kForm>
EVERYPAIR_FUNCTION double exp_clamped(double x) {
  constexpr unsigned kSign = 0x80000000;
  constexpr unsigned kInfinity = 0x7ff00000;
  constexpr unsigned kEdge = __builtin_bit_cast(__UINT64_TYPE__, exp_argument<kForm>(1080)) >> 32;
  const unsigned word = upper_word(x);
  if constexpr ((kForm & kExpNonpositive) != 0) {
    constexpr unsigned kTurn = ~(kSign | kInfinity);  // makes minus infinity the greatest word
    return with_upper_word(x, __viaddmin_u32(word, kTurn, (kSign | kEdge) + kTurn) - kTurn);
  } else {
    const unsigned edge = (word & kSign) | kEdge;
    return with_upper_word(x, word - edge <= kInfinity - kEdge ? edge : word);
  }
}

template <unsigned kForm>
EVERYPAIR_FUNCTION double exp(double x) {
  using Series = NarrowSeries<(kForm & kExpFast) != 0>;
  constexpr bool kNonpositive = (kForm & kExpNonpositive) != 0;
  // 2^k is made this much larger and the series as much smaller, so that their product underflows gradually.
  constexpr int kShift = kNonpositive ? 64 : 0;
  constexpr double kRounder = Format<double>::kRounder / 64 + kShift;

  x = exp_clamped<kForm>(x);
  // Rounding up keeps the series just below 1, where doubles lie twice as close as just above.
  const double rounded = kForm & kExpBaseTwo ? __dadd_ru(x, kRounder) : __fma_ru(x, kLog2E, kRounder);
  const double r = exp_remainder<kForm>(x, rounded - kRounder);
  const int k = __double2loint(rounded);
  const double power = sixty_fourths(k);
  if constexpr (kNonpositive) {
    return power * exp_horner<kForm, Series, -kShift>(r);
  } else {
    const unsigned half = k >> 7;
    const double first = with_upper_word(power, upper_word(power) - (half << 20));
    const double second = with_upper_word(0, (half + Format<double>::kBias) << 20);
    return math::fma(first * r, exp_horner<kForm, Series, 0, 1>(r), first) * second;
  }
}

template <unsigned kForm>
EVERYPAIR_FUNCTION float exp(float x) {
  if constexpr ((kForm & kExpFast) != 0) {
    if constexpr ((kForm & kExpBaseTwo) == 0) x *= float(kLog2E);
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  } else {
#ifdef EVERYPAIR_SHORT_PRODUCTS
    // The split for the tensor cores loses more than this does. A square underflows gradually.
    const float root = exp<kExpFast | kExpBaseTwo>(x * (kForm & kExpBaseTwo ? 0.5F : float(kLog2E / 2)));
    return root * root;
#else
    return exp_by_polynomial<kForm>(x);
#endif
  }
}

EVERYPAIR_FUNCTION float rsqrt(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

EVERYPAIR_FUNCTION float fast_rsqrt(float x) { return rsqrt(x); }

EVERYPAIR_FUNCTION float fast_sqrt(float x) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

EVERYPAIR_FUNCTION float fast_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// As rsqrt_corrected. Read as a float, the upper word of a NaN or an infinity is a NaN, which fminf drops.
EVERYPAIR_FUNCTION double corrected(double estimate, double correction) {
  const float word = fminf(__uint_as_float(upper_word(correction)), 1);
  return math::fma(estimate, with_upper_word(correction, __float_as_uint(word)), estimate);
}

EVERYPAIR_FUNCTION double rsqrt(double x) {
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double e = rsqrt_residual(x, y);
  return corrected(y, e * math::fma(e, 0.375, 0.5));
}

EVERYPAIR_FUNCTION double fast_rsqrt(double x) { return rsqrt(x); }

EVERYPAIR_FUNCTION double fast_reciprocal(double x) {
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double e = math::fma(-x, y, 1.0);
  return corrected(y, math::fma(e, e, e));
}

}  // namespace everypair::detail::tuned
