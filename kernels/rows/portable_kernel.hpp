// The kernels of a row functor for any backend, and the ones that a GPU runs: a row to a thread, with all its outputs.
// Memory bandwidth bounds them on a table, so neighbouring threads take neighbouring rows, and a thread with little to
// read takes several rows and asks for all of them before it looks at any.
#pragma once
#include <type_traits>

#include "everypair/exec/device.hpp"
#include "everypair/kernels/rows/passes.hpp"

namespace everypair::detail {

template <class Real, int kInputs>
struct ColumnReader {
  explicit ColumnReader(const RowInputs& inputs) : first(inputs.first), stride(inputs.stride) {
    for (int k = 0; k != kInputs; ++k) columns[k] = static_cast<const Real*>(inputs.columns[k]);
  }

  KOKKOS_FORCEINLINE_FUNCTION Real operator()(int input, std::int64_t row) const {
    return columns[input][(row - first) * stride];
  }

  const Real* columns[at_least_one(kInputs)]{};
  std::int64_t first;
  std::int64_t stride;
};

template <class Real, int kInputs>
struct GridReader {
  explicit GridReader(const RowInputs& inputs) {
    for (int k = 0; k != kInputs; ++k) axes[k] = inputs.axes[k];
  }

  KOKKOS_FORCEINLINE_FUNCTION Real operator()(int input, std::int64_t row) const {
    return static_cast<Real>(axes[input].at(row));
  }

  Axis axes[at_least_one(kInputs)];
};

// A functor together with the source of its inputs.
template <class Functor, template <class, int> class Reader>
struct RowFunction {
  using Real = typename Functor::Real;
  static constexpr int kOutputs = Functor::kOutputs;

  RowFunction(const void* bytes, const RowInputs& inputs)
      : functor(*static_cast<const Functor*>(bytes)), read(inputs) {}

  KOKKOS_FORCEINLINE_FUNCTION void evaluate(std::int64_t row, Real* out) const {
    Real in[at_least_one(Functor::kInputs)]{};
    for (int k = 0; k != Functor::kInputs; ++k) in[k] = read(k, row);
    functor(static_cast<const Real*>(in), out);
  }

  KOKKOS_FORCEINLINE_FUNCTION Real operator()(std::int64_t row, Real /*threshold*/) const {
    Real out[kOutputs];
    evaluate(row, out);
    return out[0];
  }

  Functor functor;
  Reader<Real, Functor::kInputs> read;
};

KOKKOS_FORCEINLINE_FUNCTION void count_not_finite(Counters* counters, std::int64_t thread, int count) {
  if (count > 0) Kokkos::atomic_add(&counters->not_finite[thread % kCountShards], static_cast<std::uint64_t>(count));
}

template <class Function>
struct EvaluateRow {
  using Real = typename Function::Real;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(std::int64_t n) const {
    Real out[Function::kOutputs];
    function.evaluate(pass.first + n, out);
    int not_finite = 0;
    for (int k = 0; k < Function::kOutputs; ++k) {
      static_cast<Real*>(pass.outputs)[k * pass.pitch + n] = out[k];
      not_finite += out[k] * 0 == 0 ? 0 : 1;
    }
    count_not_finite(pass.counters, n, not_finite);
  }

  Function function;
  EvalPass pass;
};

// `Scorer` is called with a row and the threshold.
template <class Real, class Scorer, int kThreadRows>
struct FilterRows {
  static constexpr int kThreads = kStripRows / kThreadRows;  // that share a strip

  FilterRows(const Scorer& score, const FilterPass& filter)
      : scorer(score),
        pass(filter),
        sign(static_cast<Real>(filter.sign)),
        taken(static_cast<Real>(number_of_score(filter.taken.score))) {}

  KOKKOS_FORCEINLINE_FUNCTION void operator()(std::int64_t thread) const {
    const auto number = static_cast<std::uint64_t>(thread);
    const std::int64_t offset = pass.sample.offset(number / kThreads) + number % kThreads;
    if (offset >= pass.sample.rows) return;
    const std::int64_t first = pass.sample.first + offset;
    const int last = within_strip(pass.sample.rows - 1 - offset);
    const auto threshold = static_cast<Real>(number_of_score(pass.threshold->score));

    Real costs[kThreadRows];
    for (int n = 0; n < kThreadRows; ++n) {
      costs[n] =
          sign * static_cast<Real>(scorer(first + (n * kThreads < last ? n * kThreads : last), sign * threshold));
    }
    bool any_may_pass = false;
    for (int n = 0; n < kThreadRows; ++n) any_may_pass |= !(costs[n] > threshold);
    if (!any_may_pass) return;

    const int last_tie = within_strip(row_of(*pass.threshold) - first);
    const int last_taken = within_strip(row_of(pass.taken) - first);
    unsigned passed = 0;
    std::uint64_t found = 0;
    int nans = 0;
    for (int n = 0; n < kThreadRows; ++n) {
      if (n * kThreads > last) continue;
      const bool passes = reaches(costs[n], n, threshold, last_tie) && !reaches(costs[n], n, taken, last_taken);
      passed |= passes ? 1U << n : 0;
      found += passes ? 1 : 0;
      nans += costs[n] <= threshold || costs[n] > threshold ? 0 : 1;
    }
    count_not_finite(pass.counters, thread, nans);
    if (found == 0) return;
    auto slot = static_cast<std::int64_t>(Kokkos::atomic_fetch_add(&pass.counters->candidates, found));
    for (int n = 0; n < kThreadRows; ++n) {
      if ((passed >> n & 1U) != 0 && slot < pass.capacity) pass.keys[slot++] = row_key(costs[n], first + n * kThreads);
    }
  }

  static KOKKOS_FORCEINLINE_FUNCTION bool reaches(Real cost, int n, Real limit, int last_tie) {
    return cost < limit || (cost == limit && n * kThreads <= last_tie);
  }

  static KOKKOS_FORCEINLINE_FUNCTION int within_strip(std::int64_t distance) {
    return distance < 0 ? -1 : static_cast<int>(distance < kStripRows ? distance : kStripRows);
  }

  Scorer scorer;
  FilterPass pass;
  Real sign;
  Real taken;
};

template <class Real, int kThreadRows, class Scorer>
void launch_filter(const Scorer& scorer, const FilterPass& pass) {
  using Kernel = FilterRows<Real, Scorer, kThreadRows>;
  pass.device->for_each("top", pass.sample.strips() * Kernel::kThreads, Kernel(scorer, pass));
}

template <class Functor, template <class, int> class Reader>
void evaluate_from(const void* functor, const EvalPass& pass) {
  using Function = RowFunction<Functor, Reader>;
  pass.device->for_each("eval", pass.count, EvaluateRow<Function>{Function(functor, pass.inputs), pass});
}

template <class Functor, template <class, int> class Reader, int kThreadRows>
void filter_from(const void* functor, const FilterPass& pass) {
  launch_filter<typename Functor::Real, kThreadRows>(RowFunction<Functor, Reader>(functor, pass.inputs), pass);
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

template <class Functor, int kThreadRows = (Functor::kInputs <= 4 ? 4 : 1)>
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
