// The functions that are a few instructions or one library call, for every lane type. Include functions.hpp, not this.
#pragma once

#include "everypair/kernels/math/lanes.hpp"

// GPU compilers never take the branch for Lanes, but must find the names in it.
#if EVERYPAIR_HAS_LANES
#define EVERYPAIR_ON_LANES(name) detail::isa::name
#else
#define EVERYPAIR_ON_LANES(name) detail::libm::name
#endif

// Arguments may mix Lanes with plain numbers.
#define EVERYPAIR_FOR_LANE_TYPES(name)                            \
  template <class... Arguments>                                   \
  EVERYPAIR_FUNCTION auto name(Arguments... arguments) {          \
    using T = std::common_type_t<Arguments...>;                   \
    if constexpr (kIsLanes<T>) {                                  \
      return T(EVERYPAIR_ON_LANES(name)(T(arguments).vector...)); \
    } else {                                                      \
      return detail::libm::name(T(arguments)...);                 \
    }                                                             \
  }

// SLEEF's function overflows early for a size of x past the limit, so such rare lanes go to the C library.
#define EVERYPAIR_WITH_LIMIT(name, float_limit, double_limit)                                        \
  template <class T>                                                                                 \
  EVERYPAIR_FUNCTION T name(T x) {                                                                   \
    if constexpr (kIsLanes<T>) {                                                                     \
      T result(EVERYPAIR_ON_LANES(name)(x.vector));                                                  \
      const auto past = math::abs(x) > T(sizeof(ScalarOf<T>) == 4 ? (float_limit) : (double_limit)); \
      if (!any(past)) return result;                                                                 \
      for (int k = 0; k < kLaneCount<T>; ++k) {                                                      \
        if (past[k]) result.vector[k] = detail::libm::name(x[k]);                                    \
      }                                                                                              \
      return result;                                                                                 \
    } else {                                                                                         \
      return detail::libm::name(x);                                                                  \
    }                                                                                                \
  }

namespace everypair::math {

// fma(a, b, c) is a * b + c, rounded once. Nothing else is ever fused.
EVERYPAIR_FOR_LANE_TYPES(fma)
// As with std::min and std::max, the result is the first argument where the two are equal or either is NaN.
EVERYPAIR_FOR_LANE_TYPES(min)
EVERYPAIR_FOR_LANE_TYPES(max)
EVERYPAIR_FOR_LANE_TYPES(floor)
// To the nearest whole number, with ties to even.
EVERYPAIR_FOR_LANE_TYPES(round)
EVERYPAIR_FOR_LANE_TYPES(sqrt)
EVERYPAIR_FOR_LANE_TYPES(expm1)
EVERYPAIR_FOR_LANE_TYPES(log)
EVERYPAIR_FOR_LANE_TYPES(log2)
EVERYPAIR_FOR_LANE_TYPES(log10)
EVERYPAIR_FOR_LANE_TYPES(pow)
EVERYPAIR_FOR_LANE_TYPES(cbrt)
EVERYPAIR_FOR_LANE_TYPES(hypot)
EVERYPAIR_FOR_LANE_TYPES(sin)
EVERYPAIR_FOR_LANE_TYPES(cos)
EVERYPAIR_FOR_LANE_TYPES(tan)
EVERYPAIR_FOR_LANE_TYPES(asin)
EVERYPAIR_FOR_LANE_TYPES(acos)
EVERYPAIR_FOR_LANE_TYPES(atan)
EVERYPAIR_FOR_LANE_TYPES(atan2)
EVERYPAIR_FOR_LANE_TYPES(tanh)
EVERYPAIR_FOR_LANE_TYPES(erf)
EVERYPAIR_FOR_LANE_TYPES(erfc)

template <class T>
EVERYPAIR_FUNCTION T abs(T x) {
  if constexpr (kIsLanes<T>) {
    using Integers = typename MaskOf<T>::Vector;
    return T((typename T::Vector)((Integers)x.vector & ~(Integers)T(-0.0).vector));
  } else {
    return detail::libm::abs(x);
  }
}

template <class T>
EVERYPAIR_FUNCTION T log1p(T x) {
  if constexpr (kIsLanes<T>) {
    // SLEEF's overflows just short of the largest number.
    const T result(EVERYPAIR_ON_LANES(log1p)(x.vector));
    const auto huge = x > T(1e37);
    return any(huge) ? where(huge, math::log(x), result) : result;
  } else {
    return detail::libm::log1p(x);
  }
}

EVERYPAIR_WITH_LIMIT(sinh, 88.0, 709.0)
EVERYPAIR_WITH_LIMIT(cosh, 88.0, 709.0)
// log |Gamma(x)|.
EVERYPAIR_WITH_LIMIT(lgamma, 1e36, 1e305)

template <class T>
EVERYPAIR_FUNCTION T ceil(T x) {
  return -math::floor(-x);
}

// -1, 0 or 1, and NaN for NaN.
template <class T>
EVERYPAIR_FUNCTION T sign(T x) {
  return where(x > T(0), T(1), where(x < T(0), T(-1), math::abs(x)));
}

// 0 below 0, 1 from 0 on, and NaN for NaN.
template <class T>
EVERYPAIR_FUNCTION T step(T x) {
  return where(x >= T(0), T(1), where(x < T(0), T(0), x));
}

// a - b floor(a / b), rounded once. It has the sign of b, like Python's a % b.
template <class A, class B>
EVERYPAIR_FUNCTION auto mod(A dividend, B divisor) {
  using T = std::common_type_t<A, B>;
  const T a(dividend);
  const T b(divisor);
  // A quotient that was rounded up to a whole number is one too high, which leaves the wrong sign. Where whole numbers
  // are not exact, or b is infinite, the C library's long division takes over.
  const T quotient = math::floor(a / b);
  T rest = math::fma(-quotient, b, a);
  // NOLINTNEXTLINE(misc-redundant-expression): a NaN differs from itself, in each lane
  const auto hard = !(math::abs(quotient) < T(sizeof(ScalarOf<T>) == 4 ? 0x1p23 : 0x1p52) && rest == rest);
  if constexpr (kIsLanes<T>) {
    for (int k = 0; any(hard) && k < kLaneCount<T>; ++k) {
      if (hard[k]) rest.vector[k] = detail::libm::fmod(a[k], b[k]);
    }
  } else if (hard) {
    rest = detail::libm::fmod(a, b);
  }
  rest = where((rest < T(0) && b > T(0)) || (rest > T(0) && b < T(0)), rest + b, rest);
  return where(b < T(0), -math::abs(rest), math::abs(rest));
}

// sin(x) / x, and 1 at 0.
template <class T>
EVERYPAIR_FUNCTION T sinc(T x) {
  return where(x == T(0), T(1), math::sin(x) / x);
}

}  // namespace everypair::math

#undef EVERYPAIR_ON_LANES
#undef EVERYPAIR_FOR_LANE_TYPES
#undef EVERYPAIR_WITH_LIMIT
