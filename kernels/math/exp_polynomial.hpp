// exp by one polynomial, for any lane type. It is bound by multiply-add throughput, and has no branch. Results that
// underflow to 0, as under a narrow Gaussian, are as quick as any.
#pragma once

#include "everypair/kernels/math/exp_series.hpp"

namespace everypair::detail {

// For |r| <= ln 2 / 2.
template <class Real, bool kFast>
struct WideSeries;
template <>
struct WideSeries<float, false> {  // off by 3.1e-9
  static constexpr double kTerms[] = {
      1, 1, 0.49999993452853997, 0.1666652068355585, 0.04166838690478769, 0.00836871050954243, 0.001381464488954291};
};
template <>
struct WideSeries<float, true> {  // 2.8e-6
  static constexpr double kTerms[] = {1, 0.9999668363871921, 0.5000301205141003, 0.1678747419461104,
                                      0.04151398710659306};
};
template <>
struct WideSeries<double, false> {  // 3.6e-18
  // clang-format off
  static constexpr double kTerms[] = {
      1, 1, 0.5000000000000011, 0.16666666666666413, 0.04166666666653021, 0.008333333333494095, 0.0013888888943610316,
      0.0001984126950729614, 2.4801493124257298e-05, 2.755758579973852e-06, 2.763023785484647e-07, 2.500022181018312e-08};
  // clang-format on
};
template <>
struct WideSeries<double, true> {  // 8.1e-13
  // clang-format off
  static constexpr double kTerms[] = {
      1, 0.999999999983073, 0.5000000000457561, 0.16666666873214453, 0.04166666453887696, 0.008333268779875514,
      0.0013889154796812978, 0.0001991466644089211, 2.473303523768526e-05};
  // clang-format on
};

// The bits of a lane type, as unsigned integers.
template <class T>
EVERYPAIR_FUNCTION auto to_words(T x) {
  if constexpr (kIsLanes<T>) {
    return (typename T::Words)x.vector;
  } else {
    return __builtin_bit_cast(typename Format<T>::Word, x);
  }
}

// 2^(k - bias), for k in the lowest bits of `words`. That is 0 where k is 0, and infinite where it is all ones.
template <class T, class Words>
EVERYPAIR_FUNCTION T power_of_two(Words words) {
  return __builtin_bit_cast(T, words << Format<ScalarOf<T>>::kFractionBits);
}

template <unsigned kForm, int kShift, class T>
EVERYPAIR_FUNCTION T wide_series(T r) {
  using Series = WideSeries<ScalarOf<T>, (kForm & kExpFast) != 0>;
  if constexpr (std::is_same_v<T, Lanes<double>>) {
    // A chain of eleven steps is more than a CPU overlaps, so the odd and even upper terms run side by side.
    const T r2 = r * r;
    const T odd = exp_horner<kForm, Series, kShift, 3, 2>(r2);
    const T upper = math::fma(odd, r, exp_horner<kForm, Series, kShift, 2, 2>(r2));
    constexpr double kLinear = exp_coefficient<kForm, Series>(1, kShift);
    constexpr double kConstant = exp_coefficient<kForm, Series>(0, kShift);
    return math::fma(math::fma(upper, r, kLinear), r, kConstant);
  } else {
    return exp_horner<kForm, Series, kShift>(r);
  }
}

template <unsigned kForm, class T>
EVERYPAIR_FUNCTION T exp_by_polynomial(T x) {
  using F = Format<ScalarOf<T>>;
  constexpr bool kNonpositive = (kForm & kExpNonpositive) != 0;
  constexpr int kLeast = kExpLeastPower<kForm, ScalarOf<T>>;
  // One factor can hold every 2^k, if shifted so that kLeast is the exponent of zero and the series makes up for it.
  // Only from subnormal to infinite does it take two.
  constexpr bool kOneFactor = kForm != kExpAccurate && kForm != kExpBaseTwo;
  constexpr int kOffset = kOneFactor ? -kLeast : 2 * F::kBias;
  constexpr int kMost = kOneFactor ? kLeast + 2 * F::kBias + 1 : F::kBias + 2;

  x = math::max(x, T(exp_argument<kForm>(kLeast)));
  if constexpr (!kNonpositive) x = math::min(x, T(exp_argument<kForm>(kMost)));
  const T rounder = F::kRounder + kOffset;
  const T rounded = exp_rounded<kForm>(x, rounder);
  const T r = exp_remainder<kForm>(x, rounded - rounder);
  const auto k = to_words(rounded);
  if constexpr (kOneFactor) {
    constexpr int kScaleBits = kForm & kExpScaled ? F::kScaleBits : 0;
    return wide_series<kForm, F::kBias + kLeast + kScaleBits>(r) * power_of_two<T>(k);
  } else {
    const auto half = k >> 1;
    return wide_series<kForm, 0>(r) * power_of_two<T>(half) * power_of_two<T>(k - half);
  }
}

}  // namespace everypair::detail
