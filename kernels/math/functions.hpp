// everypair::math: one set of functions for float, double and Lanes, on host and device. basic.hpp has the rest of
// them.
#pragma once

#include "everypair/kernels/math/basic.hpp"
#include "everypair/kernels/math/tuned/portable.hpp"

#if defined(__CUDA_ARCH__)
#include "everypair/kernels/math/tuned/cuda.hpp"
#elif defined(EVERYPAIR_AVX512)
#include "everypair/kernels/math/tuned/avx512.hpp"
#elif defined(EVERYPAIR_AVX2)
#include "everypair/kernels/math/tuned/avx2.hpp"
#endif

namespace everypair::math {

// Within 1.5 ULP, from subnormal results to overflow.
template <class T>
EVERYPAIR_FUNCTION T exp(T x) {
  return detail::tuned::exp<detail::kExpAccurate>(x);
}
template <class T>
EVERYPAIR_FUNCTION T exp2(T x) {
  return detail::tuned::exp<detail::kExpAccurate | detail::kExpBaseTwo>(x);
}

// Quicker, but only for x <= 0 or NaN.
template <class T>
EVERYPAIR_FUNCTION T exp_nonpositive(T x) {
  return detail::tuned::exp<detail::kExpAccurate | detail::kExpNonpositive>(x);
}
template <class T>
EVERYPAIR_FUNCTION T exp2_nonpositive(T x) {
  return detail::tuned::exp<detail::kExpAccurate | detail::kExpBaseTwo | detail::kExpNonpositive>(x);
}

// 1 / sqrt(x) within 2 ULP: infinite at 0, 0 at infinity, NaN below 0. A subnormal x may count as 0.
template <class T>
EVERYPAIR_FUNCTION T rsqrt(T x) {
  return detail::tuned::rsqrt(x);
}

// Within a relative 1e-5 in single precision and 1e-12 in double. Zeros, infinities and NaN give what they should, but
// arguments and results below twice the least normal number may count as 0.
namespace fast {

template <class T>
EVERYPAIR_FUNCTION T exp(T x) {
  return detail::tuned::exp<detail::kExpFast>(x);
}
template <class T>
EVERYPAIR_FUNCTION T exp2(T x) {
  return detail::tuned::exp<detail::kExpFast | detail::kExpBaseTwo>(x);
}

// Quicker, but only for x <= 0 or NaN.
template <class T>
EVERYPAIR_FUNCTION T exp_nonpositive(T x) {
  return detail::tuned::exp<detail::kExpFast | detail::kExpNonpositive>(x);
}
template <class T>
EVERYPAIR_FUNCTION T exp2_nonpositive(T x) {
  return detail::tuned::exp<detail::kExpFast | detail::kExpBaseTwo | detail::kExpNonpositive>(x);
}

template <class T>
EVERYPAIR_FUNCTION T rsqrt(T x) {
  return detail::tuned::fast_rsqrt(x);
}
template <class T>
EVERYPAIR_FUNCTION T sqrt(T x) {
  return detail::tuned::fast_sqrt(x);
}
template <class T>
EVERYPAIR_FUNCTION T reciprocal(T x) {
  return detail::tuned::fast_reciprocal(x);
}

}  // namespace fast
}  // namespace everypair::math
