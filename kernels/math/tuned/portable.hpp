// exp, roots and reciprocals for any lane type. The files beside this one overload them where hardware does better.
#pragma once

#include "everypair/kernels/math/exp_polynomial.hpp"

namespace everypair::detail::tuned {

template <unsigned kForm, class T>
EVERYPAIR_FUNCTION T exp(T x) {
  return exp_by_polynomial<kForm>(x);
}

template <class T>
EVERYPAIR_FUNCTION T rsqrt(T x) {
  return T(1) / math::sqrt(x);
}

template <class T>
EVERYPAIR_FUNCTION T fast_rsqrt(T x) {
  return T(1) / math::sqrt(x);
}

template <class T>
EVERYPAIR_FUNCTION T fast_sqrt(T x) {
  return math::sqrt(x);
}

template <class T>
EVERYPAIR_FUNCTION T fast_reciprocal(T x) {
  return T(1) / x;
}

// These refine an estimate y of 1 / sqrt(x) by the series y (1 + e/2 + 3e^2/8 + ...) in e = 1 - x y^2.
template <class T>
EVERYPAIR_FUNCTION T rsqrt_residual(T x, T y) {
  return math::fma(-(x * y), y, T(1));
}

// An estimate of 0 or infinity is already right, and its correction is NaN. Any positive number in its place keeps it.
template <class T>
EVERYPAIR_FUNCTION T rsqrt_corrected(T y, T correction) {
  return math::fma(y, math::min(T(0.5), correction), y);
}

// One Newton step, in the form that takes the fewest operations.
template <class T>
EVERYPAIR_FUNCTION T rsqrt_newton(T x, T y) {
  return y * T(-0.5) * math::min(T(-0.5), math::fma(x * y, y, T(-3)));
}

}  // namespace everypair::detail::tuned
