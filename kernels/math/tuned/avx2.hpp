// The inverse square root on AVX2. A root and a division share one slow unit; refining an estimate uses the others.
// Doubles have no estimate of their own, and borrowing that of floats gained nothing.
#pragma once

#include "everypair/kernels/math/tuned/portable.hpp"

namespace everypair::detail::tuned {

EVERYPAIR_FUNCTION Lanes<float> rsqrt(Lanes<float> x) {
  const Lanes<float> y(isa::rsqrt_estimate(x.vector));
  const auto e = rsqrt_residual(x, y);
  return rsqrt_corrected(y, e * math::fma(e, 0.375, 0.5));
}

EVERYPAIR_FUNCTION Lanes<float> fast_rsqrt(Lanes<float> x) {
  return rsqrt_newton(x, Lanes<float>(isa::rsqrt_estimate(x.vector)));
}

}  // namespace everypair::detail::tuned
