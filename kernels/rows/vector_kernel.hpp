// The kernel of a row functor on CPU vectors, a row to a lane. It needs no Kokkos, and so compiles quickly: the
// library's loops, in cpu/strip_loops.cpp, feed it strips from columns or a grid, and filter its scores while they are
// in L1.
#pragma once
#include <type_traits>

#include "everypair/kernels/math/lanes.hpp"
#include "everypair/kernels/rows/row_kernel.hpp"

namespace everypair::detail {

template <class Functor>
void evaluate_strip(const void* bytes, const RowStrip& strip) {
  using Real = typename Functor::Real;
  using Lane = Lanes<Real>;

  // Copies, which the compiler knows that no store below can change.
  const Functor functor = *static_cast<const Functor*>(bytes);
  const int count = strip.count;
  const Real* inputs[at_least_one(Functor::kInputs)]{};
  Real* outputs[Functor::kOutputs];
  for (int k = 0; k < Functor::kInputs; ++k) inputs[k] = static_cast<const Real*>(strip.inputs[k]);
  for (int k = 0; k < Functor::kOutputs; ++k) outputs[k] = static_cast<Real*>(strip.outputs[k]);

  for (int row = 0; row < count; row += Lane::kCount) {
    Lane in[at_least_one(Functor::kInputs)]{};
    Lane out[Functor::kOutputs];
#pragma GCC unroll 64
    for (int k = 0; k < Functor::kInputs; ++k) in[k] = Lane::load(inputs[k] + row);
    functor(static_cast<const Lane*>(in), static_cast<Lane*>(out));
#pragma GCC unroll 64
    for (int k = 0; k < Functor::kOutputs; ++k) out[k].store(outputs[k] + row);
  }
}

// Serves both `eval` and `top`.
template <class Functor>
RowKernel vector_row_kernel() {
  return {.inputs = Functor::kInputs,
          .outputs = Functor::kOutputs,
          .single = std::is_same_v<typename Functor::Real, float>,
          .strip = &evaluate_strip<Functor>};
}

// A user's scorer branches as it likes, so it takes one row at a time.
template <class Real, class Scorer>
void score_strip(const void* scorer, const RowStrip& strip) {
  const Scorer& score = *static_cast<const Scorer*>(scorer);
  Real* __restrict const scores = static_cast<Real*>(strip.outputs[0]);
  const std::int64_t first = strip.first;
  const int count = strip.count;
  const auto threshold = static_cast<Real>(strip.threshold);
  for (int n = 0; n < count; ++n) scores[n] = static_cast<Real>(score(first + n, threshold));
}

template <class Real, class Scorer>
RowKernel strip_scorer_kernel() {
  return {.outputs = 1, .single = std::is_same_v<Real, float>, .strip = &score_strip<Real, Scorer>};
}

}  // namespace everypair::detail
