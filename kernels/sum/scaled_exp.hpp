// A second form of a pair functor, which keeps the far tail of an exp clear of subnormal numbers.
//
// Under a narrow Gaussian a few pairs in a hundred have a subnormal exp, and Intel's cores stall on each product that
// it enters. The scaled form gives every result times kScale, which is a power of two and so changes no
// rounding of a normal number. A CPU sums a tile with it and divides the sums, or takes the plain form if one
// overflows.
#pragma once
#include "everypair/kernels/math/functions.hpp"

namespace everypair::detail {

// The two have the same parameters, and the constants are those of the plain form.
template <class Plain, class Scaled>
struct WithScaledForm : Plain {};

// The scaled form where there is one, else the functor itself.
template <class Functor>
struct ScaledFormOf {
  using Type = Functor;
};
template <class Plain, class Scaled>
struct ScaledFormOf<WithScaledForm<Plain, Scaled>> {
  using Type = Scaled;
};

template <class T>
inline constexpr ScalarOf<T> kScale = Format<ScalarOf<T>>::kScale;

template <unsigned kForm, class T>
EVERYPAIR_FUNCTION T scaled_exp(T x) {
  static_assert(kIsLanes<T>, "the exp of a GPU has no scaled form");
  return tuned::exp<kForm | kExpScaled>(x);
}

}  // namespace everypair::detail
