// The functions that are one instruction or one library call, for every lane type. Include functions.hpp, not this.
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
EVERYPAIR_FOR_LANE_TYPES(pow)
EVERYPAIR_FOR_LANE_TYPES(sin)
EVERYPAIR_FOR_LANE_TYPES(cos)
EVERYPAIR_FOR_LANE_TYPES(tan)
EVERYPAIR_FOR_LANE_TYPES(asin)
EVERYPAIR_FOR_LANE_TYPES(acos)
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

// sin(x) / x, and 1 at 0.
template <class T>
EVERYPAIR_FUNCTION T sinc(T x) {
  return where(x == T(0), T(1), math::sin(x) / x);
}

}  // namespace everypair::math

#undef EVERYPAIR_ON_LANES
#undef EVERYPAIR_FOR_LANE_TYPES
