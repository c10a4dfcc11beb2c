// Evaluates listed pairs: for `only`, for `self`, and to find a pair that is not finite. Bound by scattered reads.
#pragma once
#include "everypair/kernels/sum/receiver.hpp"

namespace everypair::detail {

// One row's terms, from the layout of a GPU.
template <class Real, int kTerms>
EVERYPAIR_FUNCTION void load_terms(const void* terms, std::int64_t row, Real (&values)[kTerms]) {
  constexpr TermLayout kLayout = kPacketLayout<Real>;
  for (int k = 0; k < kTerms; ++k) values[k] = static_cast<const Real*>(terms)[kLayout.place(row, k, kTerms)];
}

// Keeps what a functor gives for one pair, and whether it gave anything.
template <class T>
struct Recording {
  struct Partial {
    T value = T(-0.0);
    T given = T(0);
  };

  EVERYPAIR_FUNCTION Recording mirrored() const { return *this; }

  template <class Mask>
  EVERYPAIR_FUNCTION void add(Partial& partial, Mask keep, T a, T b = T(1)) const {
    partial.value = kept_or(keep, math::fma(a, b, partial.value), partial.value);
    partial.given = kept_or(keep, T(1), partial.given);
  }
};

// Does as many pairs from `first` on as T has lanes.
template <class T, class Functor>
EVERYPAIR_FUNCTION void evaluate_listed(const Functor& functor, const ListWork& work, std::int64_t first,
                                        TermLayout layout) {
  using Real = typename Functor::Real;
  constexpr int kLanes = kLaneCount<T>;
  constexpr int kChannels = Functor::kChannels;
  const int lanes = work.count - first < kLanes ? static_cast<int>(work.count - first) : kLanes;
  const auto* row_terms = static_cast<const Real*>(work.row_terms);
  const auto* column_terms = static_cast<const Real*>(work.column_terms);

  Real i_lanes[Functor::kRowTerms][kLanes] = {};
  Real j_lanes[Functor::kColumnTerms][kLanes] = {};
  EVERYPAIR_ROLLED
  for (int lane = 0; lane < lanes; ++lane) {
    const ListedPair pair = work.pairs[first + lane];
    for (int k = 0; k < Functor::kRowTerms; ++k) {
      i_lanes[k][lane] = row_terms[layout.place(pair.i, k, Functor::kRowTerms)];
    }
    for (int k = 0; k < Functor::kColumnTerms; ++k) {
      j_lanes[k][lane] = column_terms[layout.place(pair.j, k, Functor::kColumnTerms)];
    }
  }
  T i[Functor::kRowTerms];
  T j[Functor::kColumnTerms];
  for (int k = 0; k < Functor::kRowTerms; ++k) i[k] = load_lanes<T>(i_lanes[k]);
  for (int k = 0; k < Functor::kColumnTerms; ++k) j[k] = load_lanes<T>(j_lanes[k]);

  typename Recording<T>::Partial received[2 * kChannels];
  functor(i, j, Receiver<T, Recording<T>>({}, received, received + kChannels));

  const T nothing = T(work.reduction.reduce == Reduce::sum ? 0.0 : kMinusInfinity);
  EVERYPAIR_ROLLED
  for (int k = 0; k < 2 * kChannels; ++k) {
    const T sign = T(k < kChannels ? work.reduction.row_sign : work.reduction.column_sign);
    Real values[kLanes];
    store_lanes(math::where(received[k].given == T(0), nothing, sign * received[k].value), values);
    Real* out = static_cast<Real*>(work.partials) + k * work.count + first;
    EVERYPAIR_ROLLED
    for (int lane = 0; lane < lanes; ++lane) out[lane] = values[lane];
  }
}

}  // namespace everypair::detail
