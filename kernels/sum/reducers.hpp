// How the values of a tile combine into its partial results, in an order that the kernel fixes.
#pragma once
#include "everypair/kernels/math/functions.hpp"
#include "everypair/kernels/sum/work.hpp"

namespace everypair::detail {

// The mask of a pair that nothing leaves out.
struct KeepAll {};

template <class Mask, class T>
EVERYPAIR_FUNCTION T kept_or(Mask keep, T kept, T otherwise) {
  if constexpr (std::is_same_v<Mask, KeepAll>) {
    return kept;
  } else {
    return math::where(keep, kept, otherwise);
  }
}

inline constexpr double kMinusInfinity = __builtin_bit_cast(double, std::uint64_t{0xfff} << 52);

// A Partial is a running result; `close` turns it into the one number that is stored, and `open` turns that back.
template <class T>
struct SumReducer {
  using Partial = T;
  static constexpr bool kIsSum = true;

  EVERYPAIR_FUNCTION explicit SumReducer(const Reduction& /*reduction*/) {}
  EVERYPAIR_FUNCTION SumReducer mirrored() const { return *this; }

  EVERYPAIR_FUNCTION static T start() { return T(0); }
  EVERYPAIR_FUNCTION static T open(T closed) { return closed; }
  EVERYPAIR_FUNCTION T close(T sum) const { return sum; }
  EVERYPAIR_FUNCTION void merge(T& sum, T other) const { sum = sum + other; }
  EVERYPAIR_FUNCTION ScalarOf<T> across_lanes(T sum) const { return sum.sum(); }

  template <class Mask>
  EVERYPAIR_FUNCTION void add(T& sum, Mask keep, T value) const {
    sum = kept_or(keep, sum + value, sum);
  }
  template <class Mask>
  EVERYPAIR_FUNCTION void add(T& sum, Mask keep, T a, T b) const {
    sum = kept_or(keep, math::fma(a, b, sum), sum);
  }
};

template <class T>
struct WeightedPeak {
  T peak;
  T weight;  // the sum of exp(value - peak)
};

// max, min (the max of negated values) and logsumexp, chosen at run time so that they share one loop.
template <class T>
class MaxReducer {
 public:
  using Partial = WeightedPeak<T>;
  static constexpr bool kIsSum = false;

  EVERYPAIR_FUNCTION explicit MaxReducer(const Reduction& reduction)
      : sign_(reduction.row_sign),
        column_sign_(reduction.column_sign),
        weighs_(reduction.reduce == Reduce::logsumexp) {}

  EVERYPAIR_FUNCTION MaxReducer mirrored() const {
    MaxReducer other = *this;
    other.sign_ = column_sign_;
    return other;
  }

  EVERYPAIR_FUNCTION static Partial start() { return open(T(kMinusInfinity)); }
  EVERYPAIR_FUNCTION static Partial open(T closed) { return {closed, T(1)}; }
  EVERYPAIR_FUNCTION T close(Partial partial) const {
    return weighs_ ? partial.peak + math::log(partial.weight) : partial.peak;
  }

  EVERYPAIR_FUNCTION void merge(Partial& partial, Partial other) const {
    const T peak = partial.peak;
    const auto equal = other.peak == peak;
    const auto greater = other.peak > peak || other.peak != other.peak;  // NOLINT(misc-redundant-expression): NaN wins
    if (weighs_) {
      // The peak itself weighs 1, so a subnormal ratio would change nothing.
      const T gap = math::where(equal, T(0), -math::abs(other.peak - peak));
      const T ratio = tuned::exp<kExpNonpositive | kExpFlushed>(gap);
      partial.weight = math::fma(math::where(greater, partial.weight, other.weight), ratio,
                                 math::where(greater, other.weight, partial.weight));
    }
    // Of two zeros, their sum is the greater.
    partial.peak = math::where(greater, other.peak, math::where(equal && peak == T(0), peak + other.peak, peak));
  }

  EVERYPAIR_FUNCTION WeightedPeak<ScalarOf<T>> across_lanes(Partial partial) const {
    const ScalarOf<T> peak = partial.peak.max();
    merge(partial, {T(peak), T(0)});
    return {peak, partial.weight.sum()};
  }

  template <class Mask>
  EVERYPAIR_FUNCTION void add(Partial& partial, Mask keep, T a, T b = T(1)) const {
    merge(partial, open(kept_or(keep, a * b * T(sign_), T(kMinusInfinity))));
  }

 private:
  ScalarOf<T> sign_;
  ScalarOf<T> column_sign_;
  bool weighs_;
};

// Folds a partial into one that is kept closed.
template <class Reducer, class T>
EVERYPAIR_FUNCTION T merge_closed(const Reducer& reducer, T closed, typename Reducer::Partial partial) {
  reducer.merge(partial, reducer.open(closed));
  return reducer.close(partial);
}

}  // namespace everypair::detail
