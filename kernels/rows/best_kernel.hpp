// The kernels that suit this build: vectors on a CPU, else the portable ones.
#pragma once
#include "everypair/kernels/math/lanes.hpp"
#include "everypair/kernels/rows/portable_kernel.hpp"
#include "everypair/kernels/rows/vector_kernel.hpp"

namespace everypair::detail {

inline constexpr bool kRowsInLanes = EVERYPAIR_HAS_LANES != 0;

template <class Functor>
RowKernel best_eval_kernel() {
  if constexpr (kRowsInLanes) {
    return vector_row_kernel<Functor>();
  } else {
    return portable_eval_kernel<Functor>();
  }
}

template <class Functor, int kThreadRows>
RowKernel best_top_kernel() {
  if constexpr (kRowsInLanes) {
    return vector_row_kernel<Functor>();
  } else {
    return portable_top_kernel<Functor, kThreadRows>();
  }
}

template <class Real, class Scorer>
RowKernel best_scorer_kernel() {
  if constexpr (kRowsInLanes) {
    return strip_scorer_kernel<Real, Scorer>();
  } else {
    return portable_scorer_kernel<Real, Scorer>();
  }
}

}  // namespace everypair::detail
