// The lane types that a functor is written over: float or double on a GPU, and Lanes of them on a CPU.
// GPU compilers see the traits and the scalar overloads alone (EVERYPAIR_HAS_LANES is 0).
#pragma once

#include <type_traits>

#include "everypair/kernels/math/scalar.hpp"

// For a function that holds an inner loop over Lanes. Unasked, GCC leaves independent chains of operations one after
// the other, and an exp is too long for the processor to overlap them: interleaving them gains a quarter.
#if EVERYPAIR_HAS_LANES && !defined(__clang__)
#define EVERYPAIR_INTERLEAVED __attribute__((noinline, optimize("schedule-insns", "sched-pressure")))
#else
#define EVERYPAIR_INTERLEAVED
#endif

namespace everypair {

template <class Real>
struct Lanes;
template <class Real>
struct LaneMask;

namespace detail {

template <class T>
struct LaneTraits {
  using Scalar = T;
  using Mask = bool;
  static constexpr int kCount = 1;
};
template <class Real>
struct LaneTraits<Lanes<Real>> {
  using Scalar = Real;
  using Mask = LaneMask<Real>;
  static constexpr int kCount = Lanes<Real>::kCount;
};

}  // namespace detail

// The float or double in a lane type.
template <class T>
using ScalarOf = typename detail::LaneTraits<T>::Scalar;
// What comparing two values of a lane type gives.
template <class T>
using MaskOf = typename detail::LaneTraits<T>::Mask;
template <class T>
inline constexpr int kLaneCount = detail::LaneTraits<T>::kCount;
template <class T>
inline constexpr bool kIsLanes = !std::is_same_v<T, ScalarOf<T>>;

namespace math {

EVERYPAIR_FUNCTION bool any(bool mask) { return mask; }
EVERYPAIR_FUNCTION bool all(bool mask) { return mask; }

template <class A, class B>
EVERYPAIR_FUNCTION std::common_type_t<A, B> where(bool mask, A a, B b) {
  return mask ? std::common_type_t<A, B>(a) : std::common_type_t<A, B>(b);
}

}  // namespace math
}  // namespace everypair

#if EVERYPAIR_HAS_LANES
#include "everypair/kernels/math/vector.hpp"
#endif
