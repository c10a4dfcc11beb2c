// everypair::math: one set of functions for float, double and Lanes, on host and device. docs/exp.md has their bounds.
#pragma once

#include "everypair/kernels/math/basic.hpp"

namespace everypair::math {

template <class T>
EVERYPAIR_FUNCTION T exp(T x) {
  if constexpr (kIsLanes<T>) {
    for (int k = 0; k < T::kCount; ++k) x.vector[k] = detail::scalar::exp(x[k]);
    return x;
  } else {
    return detail::scalar::exp(x);
  }
}
template <class T>
EVERYPAIR_FUNCTION T exp2(T x) {
  if constexpr (kIsLanes<T>) {
    for (int k = 0; k < T::kCount; ++k) x.vector[k] = detail::scalar::exp2(x[k]);
    return x;
  } else {
    return detail::scalar::exp2(x);
  }
}
// For x <= 0 or NaN only.
template <class T>
EVERYPAIR_FUNCTION T exp_nonpositive(T x) {
  return math::exp(x);
}
template <class T>
EVERYPAIR_FUNCTION T exp2_nonpositive(T x) {
  return math::exp2(x);
}
template <class T>
EVERYPAIR_FUNCTION T rsqrt(T x) {
  return T(1) / math::sqrt(x);
}

namespace fast {

template <class T>
EVERYPAIR_FUNCTION T exp(T x) {
  return math::exp(x);
}
template <class T>
EVERYPAIR_FUNCTION T exp2(T x) {
  return math::exp2(x);
}
template <class T>
EVERYPAIR_FUNCTION T exp_nonpositive(T x) {
  return math::exp(x);
}
template <class T>
EVERYPAIR_FUNCTION T exp2_nonpositive(T x) {
  return math::exp2(x);
}
template <class T>
EVERYPAIR_FUNCTION T rsqrt(T x) {
  return math::rsqrt(x);
}
template <class T>
EVERYPAIR_FUNCTION T sqrt(T x) {
  return math::sqrt(x);
}
template <class T>
EVERYPAIR_FUNCTION T reciprocal(T x) {
  return T(1) / x;
}

}  // namespace fast
}  // namespace everypair::math
