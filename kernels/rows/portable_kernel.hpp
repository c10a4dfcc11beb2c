// Launches the kernels of a row functor on any backend.
#pragma once
#include <type_traits>

#include "everypair/exec/device.hpp"
#include "everypair/kernels/rows/row_threads.hpp"

namespace everypair::detail {

template <class Real, int kThreadRows, class Scorer>
void launch_filter(const Scorer& scorer, const FilterPass& pass) {
  using Kernel = FilterRows<Real, Scorer, kThreadRows>;
  pass.device->for_each("top", pass.sample.strips() * Kernel::kThreads, Kernel(scorer, pass));
}

template <class Functor, template <class, int> class Reader>
RowFunction<Functor, Reader> row_function(const void* functor, const RowInputs& inputs) {
  return {*static_cast<const Functor*>(functor), Reader<typename Functor::Real, Functor::kInputs>(inputs)};
}

template <class Functor, template <class, int> class Reader>
void evaluate_from(const void* functor, const EvalPass& pass) {
  using Function = RowFunction<Functor, Reader>;
  pass.device->for_each("eval", pass.count,
                        EvaluateRow<Function>{row_function<Functor, Reader>(functor, pass.inputs), pass});
}

template <class Functor, template <class, int> class Reader, int kThreadRows>
void filter_from(const void* functor, const FilterPass& pass) {
  launch_filter<typename Functor::Real, kThreadRows>(row_function<Functor, Reader>(functor, pass.inputs), pass);
}

template <class Functor>
void evaluate_rows(const void* functor, const EvalPass& pass) {
  if (pass.inputs.axes != nullptr) return evaluate_from<Functor, GridReader>(functor, pass);
  evaluate_from<Functor, ColumnReader>(functor, pass);
}

template <class Functor, int kThreadRows>
void filter_rows(const void* functor, const FilterPass& pass) {
  if (pass.inputs.axes != nullptr) return filter_from<Functor, GridReader, kThreadRows>(functor, pass);
  filter_from<Functor, ColumnReader, kThreadRows>(functor, pass);
}

template <class Functor>
RowKernel portable_eval_kernel() {
  return {.inputs = Functor::kInputs,
          .outputs = Functor::kOutputs,
          .single = std::is_same_v<typename Functor::Real, float>,
          .evaluate = &evaluate_rows<Functor>};
}

template <class Functor, int kThreadRows = rows_a_thread(Functor::kInputs)>
RowKernel portable_top_kernel() {
  return {.inputs = Functor::kInputs,
          .outputs = Functor::kOutputs,
          .single = std::is_same_v<typename Functor::Real, float>,
          .filter = &filter_rows<Functor, kThreadRows>};
}

template <class Real, class Scorer>
void filter_scored(const void* scorer, const FilterPass& pass) {
  launch_filter<Real, 1>(*static_cast<const Scorer*>(scorer), pass);
}

template <class Real, class Scorer>
RowKernel portable_scorer_kernel() {
  return {.outputs = 1, .single = std::is_same_v<Real, float>, .filter = &filter_scored<Real, Scorer>};
}

}  // namespace everypair::detail
