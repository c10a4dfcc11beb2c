// The C library's functions as overloads for float and double, on host and device. CPU builds use the compiler's
// builtins, which need no header.
#pragma once

#include "everypair/kernels/portability.hpp"

#if defined(__CUDACC__) || defined(__HIPCC__) || defined(SYCL_LANGUAGE_VERSION)
#include <math.h>
#define EVERYPAIR_HAS_LANES 0
#define EVERYPAIR_LIBRARY(name) ::name
#else
#define EVERYPAIR_HAS_LANES 1
#define EVERYPAIR_LIBRARY(name) __builtin_##name
#endif

#define EVERYPAIR_UNARY(name, c_name)                                                \
  EVERYPAIR_FUNCTION float name(float x) { return EVERYPAIR_LIBRARY(c_name##f)(x); } \
  EVERYPAIR_FUNCTION double name(double x) { return EVERYPAIR_LIBRARY(c_name)(x); }
#define EVERYPAIR_BINARY(name)                                                                 \
  EVERYPAIR_FUNCTION float name(float a, float b) { return EVERYPAIR_LIBRARY(name##f)(a, b); } \
  EVERYPAIR_FUNCTION double name(double a, double b) { return EVERYPAIR_LIBRARY(name)(a, b); }

namespace everypair::detail::libm {

EVERYPAIR_UNARY(abs, fabs)
EVERYPAIR_UNARY(floor, floor)
EVERYPAIR_UNARY(round, rint)
EVERYPAIR_UNARY(sqrt, sqrt)
EVERYPAIR_UNARY(expm1, expm1)
EVERYPAIR_UNARY(log, log)
EVERYPAIR_UNARY(log1p, log1p)
EVERYPAIR_UNARY(sin, sin)
EVERYPAIR_UNARY(cos, cos)
EVERYPAIR_UNARY(tan, tan)
EVERYPAIR_UNARY(asin, asin)
EVERYPAIR_UNARY(acos, acos)
EVERYPAIR_UNARY(tanh, tanh)
EVERYPAIR_UNARY(erf, erf)
EVERYPAIR_UNARY(erfc, erfc)
EVERYPAIR_UNARY(atan, atan)
EVERYPAIR_UNARY(sinh, sinh)
EVERYPAIR_UNARY(cosh, cosh)
EVERYPAIR_UNARY(log2, log2)
EVERYPAIR_UNARY(log10, log10)
EVERYPAIR_UNARY(cbrt, cbrt)
EVERYPAIR_UNARY(lgamma, lgamma)
EVERYPAIR_BINARY(pow)
EVERYPAIR_BINARY(atan2)
EVERYPAIR_BINARY(hypot)
EVERYPAIR_BINARY(fmod)

EVERYPAIR_FUNCTION float fma(float a, float b, float c) { return EVERYPAIR_LIBRARY(fmaf)(a, b, c); }
EVERYPAIR_FUNCTION double fma(double a, double b, double c) { return EVERYPAIR_LIBRARY(fma)(a, b, c); }

template <class Real>
EVERYPAIR_FUNCTION Real min(Real a, Real b) {
  return b < a ? b : a;
}
template <class Real>
EVERYPAIR_FUNCTION Real max(Real a, Real b) {
  return b > a ? b : a;
}

}  // namespace everypair::detail::libm

#undef EVERYPAIR_UNARY
#undef EVERYPAIR_BINARY
#undef EVERYPAIR_LIBRARY
