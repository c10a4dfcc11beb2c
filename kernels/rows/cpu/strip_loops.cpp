// The loops of `eval` and `top` on a CPU. A strip's scores are filtered, and its outputs checked, while they lie in L1,
// so a cheap formula is bound by reading its columns and any other by its own arithmetic.
#include "everypair/kernels/rows/cpu/strip_loops.hpp"

#include <bit>
#include <cmath>

#include "everypair/exec/threads.hpp"
#include "everypair/kernels/math/lanes.hpp"
#include "everypair/kernels/rows/cpu/strip_inputs.hpp"

namespace everypair::detail {
namespace {

// Calls the kernel for one thread.
template <class Real>
class StripCaller {
 public:
  StripCaller(const RowKernel& kernel, const void* functor, const RowInputs& inputs,
              const std::vector<std::vector<Real>>& cycles)
      : kernel_(kernel),
        functor_(functor),
        inputs_(inputs, cycles),
        scratch_(kernel.outputs),
        outputs_(kernel.outputs) {}

  int outputs() const { return kernel_.outputs; }
  const Real* output(int k) const { return static_cast<const Real*>(outputs_[k]); }

  // Output k goes to `to + k * pitch`; without `to`, to memory of this object's own.
  void call(std::int64_t first, int count, double threshold, Real* to = nullptr, std::int64_t pitch = 0) {
    for (int k = 0; k < outputs(); ++k) outputs_[k] = to != nullptr ? to + k * pitch : scratch_[k].values;
    kernel_.strip(functor_, {inputs_.at(first, count), outputs_.data(), count, first, threshold});
  }

 private:
  struct Scratch {
    alignas(64) Real values[kStripRows]{};
  };

  const RowKernel& kernel_;
  const void* functor_;
  StripInputs<Real> inputs_;
  std::vector<Scratch> scratch_;
  std::vector<void*> outputs_;
};

template <class Real>
std::int64_t not_finite_among(const Real* values, int count) {
  using Lane = Lanes<Real>;
  if (count == kStripRows) {
    LaneMask<Real> found(false);
#pragma GCC unroll 8
    for (int n = 0; n < kStripRows; n += Lane::kCount) found = found || Lane::load(values + n) * 0 != 0;
    if (!math::any(found)) return 0;
  }
  return std::count_if(values, values + count, [](Real value) { return !std::isfinite(value); });
}

// Returns the outputs that are not finite.
template <class Real>
std::int64_t run_strip(StripCaller<Real>& caller, const EvalPass& pass, std::int64_t strip) {
  const std::int64_t offset = strip * kStripRows;
  const auto count = static_cast<int>(std::min<std::int64_t>(pass.count - offset, kStripRows));
  Real* const to = static_cast<Real*>(pass.outputs) + offset;
  const bool partial = count < kStripRows;
  caller.call(pass.first + offset, count, 0, partial ? nullptr : to, pass.pitch);
  std::int64_t not_finite = 0;
  for (int k = 0; k < caller.outputs(); ++k) {
    if (partial) std::copy_n(caller.output(k), count, to + k * pass.pitch);
    not_finite += not_finite_among(caller.output(k), count);
  }
  return not_finite;
}

// Whether every cost is a number that fails the threshold. Ties count as failing where the threshold's row comes
// earlier, which keeps equal scores on this quick path.
template <bool kTiesFail, class Real>
bool all_fail(const Real* scores, Real sign, Real threshold) {
  using Lane = Lanes<Real>;
  LaneMask<Real> fails(true);
#pragma GCC unroll 8
  for (int n = 0; n < kStripRows; n += Lane::kCount) {
    const Lane cost = Lane::load(scores + n) * sign;
    fails = fails && (kTiesFail ? cost >= threshold : cost > threshold);
  }
  return math::all(fails);
}

// Returns the scores that are NaN.
template <class Real>
std::int64_t run_strip(StripCaller<Real>& caller, const FilterPass& pass, std::int64_t strip) {
  using Lane = Lanes<Real>;
  const std::int64_t offset = pass.sample.offset(strip);
  if (offset >= pass.sample.rows) return 0;
  const std::int64_t first = pass.sample.first + offset;
  const auto count = static_cast<int>(std::min<std::int64_t>(pass.sample.rows - offset, kStripRows));
  const double worst_cost = number_of_score(pass.threshold->score);
  caller.call(first, count, pass.sign * worst_cost);

  const Real* const scores = caller.output(0);
  const auto sign = static_cast<Real>(pass.sign);
  const auto threshold = static_cast<Real>(worst_cost);
  const std::int64_t last_tie = row_of(*pass.threshold);
  if (first > last_tie ? all_fail<true>(scores, sign, threshold) : all_fail<false>(scores, sign, threshold)) return 0;

  Key keys[kStripRows];
  std::int64_t found = 0;
  std::int64_t nans = 0;
  for (int n = 0; n < count; n += Lane::kCount) {
    const unsigned present = (1U << std::min(count - n, Lane::kCount)) - 1;
    const Lane cost = Lane::load(scores + n) * sign;
    nans += std::popcount(~(cost <= threshold || cost > threshold).to_bits() & present);
    const LaneMask<Real> close = first + n > last_tie ? cost < threshold : cost <= threshold;
    for (unsigned lanes = close.to_bits() & present; lanes != 0; lanes &= lanes - 1) {
      const int place = n + std::countr_zero(lanes);
      keys[found] = row_key(sign * scores[place], first + place);
      if (!(*pass.threshold < keys[found]) && pass.taken < keys[found]) ++found;
    }
  }
  if (found == 0) return nans;
  const auto slot = static_cast<std::int64_t>(
      Kokkos::atomic_fetch_add(&pass.counters->candidates, static_cast<std::uint64_t>(found)));
  if (slot < pass.capacity) std::copy_n(keys, std::min(found, pass.capacity - slot), pass.keys + slot);
  return nans;
}

// Threads take runs of strips as they come free, for a scorer that gives up early costs more in some places.
template <class Real, class Pass>
void run_strips(const char* label, const RowKernel& kernel, const void* functor, const Pass& pass,
                std::int64_t strips) {
  const Device& device = *pass.device;
  const std::int64_t run = std::clamp<std::int64_t>(strips / 16 / device.concurrency(), 1, 256);
  const auto cycles = short_cycles<Real>(pass.inputs, kernel.inputs, strips * kStripRows);
  on_threads(device, label, (strips + run - 1) / run, [&](const auto& next) {
    StripCaller<Real> caller(kernel, functor, pass.inputs, cycles);
    std::uint64_t not_finite = 0;
    for (std::int64_t first = next() * run; first < strips; first = next() * run) {
      const std::int64_t end = std::min(first + run, strips);
      for (std::int64_t strip = first; strip < end; ++strip) not_finite += run_strip(caller, pass, strip);
    }
    if (not_finite > 0) Kokkos::atomic_add(&pass.counters->not_finite[0], not_finite);
  });
}

}  // namespace

void evaluate_strips(const RowKernel& kernel, const void* functor, const EvalPass& pass) {
  const auto run = kernel.single ? run_strips<float, EvalPass> : run_strips<double, EvalPass>;
  run("eval", kernel, functor, pass, (pass.count - 1) / kStripRows + 1);
}

void filter_strips(const RowKernel& kernel, const void* functor, const FilterPass& pass) {
  const auto run = kernel.single ? run_strips<float, FilterPass> : run_strips<double, FilterPass>;
  run("top", kernel, functor, pass, pass.sample.strips());
}

}  // namespace everypair::detail
