// What a thread does in the portable kernels of a row functor, which a GPU runs: a row, with all its outputs.
// Memory bandwidth bounds them on a table, so neighbouring threads take neighbouring rows, and a thread with little to
// read takes several rows and asks for all of them before it looks at any.
#pragma once
#include <Kokkos_Core.hpp>

#include "everypair/kernels/rows/passes.hpp"

namespace everypair::detail {

constexpr int rows_a_thread(int inputs) { return inputs <= 4 ? 4 : 1; }

template <class Real, int kInputs>
struct ColumnReader {
  explicit ColumnReader(const RowInputs& inputs) : first(inputs.first), stride(inputs.stride) {
    for (int k = 0; k != kInputs; ++k) columns[k] = static_cast<const Real*>(inputs.columns[k]);
  }

  EVERYPAIR_FUNCTION Real operator()(int input, std::int64_t row) const {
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

  EVERYPAIR_FUNCTION Real operator()(int input, std::int64_t row) const {
    return static_cast<Real>(axes[input].at(row));
  }

  Axis axes[at_least_one(kInputs)];
};

// A functor together with the source of its inputs.
template <class Functor, template <class, int> class Reader>
struct RowFunction {
  using Real = typename Functor::Real;
  static constexpr int kOutputs = Functor::kOutputs;

  EVERYPAIR_FUNCTION void evaluate(std::int64_t row, Real* out) const {
    Real in[at_least_one(Functor::kInputs)]{};
    for (int k = 0; k != Functor::kInputs; ++k) in[k] = read(k, row);
    functor(static_cast<const Real*>(in), out);
  }

  EVERYPAIR_FUNCTION Real operator()(std::int64_t row, Real /*threshold*/) const {
    Real out[kOutputs];
    evaluate(row, out);
    return out[0];
  }

  Functor functor;
  Reader<Real, Functor::kInputs> read;
};

EVERYPAIR_FUNCTION void count_not_finite(Counters* counters, std::int64_t thread, int count) {
  if (count > 0) Kokkos::atomic_add(&counters->not_finite[thread % kCountShards], static_cast<std::uint64_t>(count));
}

template <class Function>
struct EvaluateRow {
  using Real = typename Function::Real;

  EVERYPAIR_FUNCTION void operator()(std::int64_t n) const {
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

  EVERYPAIR_FUNCTION FilterRows(const Scorer& score, const FilterPass& filter)
      : scorer(score),
        pass(filter),
        sign(static_cast<Real>(filter.sign)),
        taken(static_cast<Real>(number_of_score(filter.taken.score))) {}

  EVERYPAIR_FUNCTION void operator()(std::int64_t thread) const {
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

  EVERYPAIR_FUNCTION static bool reaches(Real cost, int n, Real limit, int last_tie) {
    return cost < limit || (cost == limit && n * kThreads <= last_tie);
  }

  EVERYPAIR_FUNCTION static int within_strip(std::int64_t distance) {
    return distance < 0 ? -1 : static_cast<int>(distance < kStripRows ? distance : kStripRows);
  }

  Scorer scorer;
  FilterPass pass;
  Real sign;
  Real taken;
};

}  // namespace everypair::detail
