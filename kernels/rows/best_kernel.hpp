// The kernels that suit this build: vectors on a CPU, else the portable ones.
#pragma once
#include "everypair/kernels/math/lanes.hpp"

#if EVERYPAIR_HAS_LANES
#include "everypair/kernels/rows/vector_kernel.hpp"

namespace everypair::detail {

template <class Functor>
RowKernel best_eval_kernel() {
  return vector_row_kernel<Functor>();
}

template <class Functor, int kThreadRows>
RowKernel best_top_kernel() {
  return vector_row_kernel<Functor>();
}

template <class Real, class Scorer>
RowKernel best_scorer_kernel() {
  return strip_scorer_kernel<Real, Scorer>();
}

}  // namespace everypair::detail
#else
#include "everypair/kernels/rows/portable_kernel.hpp"

namespace everypair::detail {

template <class Functor>
RowKernel best_eval_kernel() {
  return portable_eval_kernel<Functor>();
}

template <class Functor, int kThreadRows>
RowKernel best_top_kernel() {
  return portable_top_kernel<Functor, kThreadRows>();
}

template <class Real, class Scorer>
RowKernel best_scorer_kernel() {
  return portable_scorer_kernel<Real, Scorer>();
}

}  // namespace everypair::detail
#endif
