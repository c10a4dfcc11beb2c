// What a pair functor is, and the receiver to which it gives its results.
//
//   struct Coulomb {                             // trivially copyable; its members are the run-time parameters
//     using Real = double;
//     static constexpr int kRowTerms = 2;        // values read for row i, at least 1
//     static constexpr int kColumnTerms = 2;     // values read for row j, at least 1; they may be others than i's
//     static constexpr int kChannels = 2;        // what a row receives: the outputs, then forces and gradients
//     Real parameters[1];
//
//     template <class T, class Out>              // T is Real on a GPU and Lanes<Real> on a CPU
//     EVERYPAIR_FUNCTION void operator()(const T* i, const T* j, Out out) const {
//       const T dx = i[0] - j[0], inverse = math::rsqrt(dx * dx), f = i[1] * j[1] * inverse;
//       const auto kept = out.only_if(!(dx * dx >= T(parameters[0])));
//       kept.row(0, f);
//       kept.column(0, f);
//       kept.row(1, f * inverse * inverse, dx);  // one fused multiply-add
//       kept.column(1, f * inverse * inverse, -dx);
//     }
//   };
//
// A functor sees each pair once, with i > j in one set. Indices into i, j and the channels must be constants once loops
// are unrolled. It also runs on padding and on pairs that are left out, and what it gives there is discarded.
//
// In an output, the column gets f(j, i) for Mirror::swap, and f(i, j) for plus and minus alike: the fold applies the
// sign, to outputs alone. In a gradient, each side gets the derivative of the pair's share of the total by its own
// value. With queries the column's share is discarded, so the functor for `plus` serves; one that never calls `column`
// saves the work with `static constexpr bool kRowsOnly = true`. For `self` a row gets the mean of both sides at (i, i).
// For reductions other than the sum, a functor gives each channel and side at most one value.
#pragma once
#include "everypair/kernels/sum/loops.hpp"
#include "everypair/kernels/sum/reducers.hpp"

namespace everypair::detail {

template <class Functor>
inline constexpr bool kGivesColumns = true;
template <class Functor>
requires(Functor::kRowsOnly) inline constexpr bool kGivesColumns<Functor> = false;

// Leaves pairs out by selection, so they add exactly nothing even where f is infinite or NaN.
template <class T, class Reducer, class Mask = KeepAll>
class Receiver {
 public:
  using Partial = typename Reducer::Partial;

  EVERYPAIR_FUNCTION Receiver(Reducer reducer, Partial* row, Partial* column, Mask keep = {})
      : reducer_(reducer), row_(row), column_(column), keep_(keep) {}

  EVERYPAIR_FUNCTION void row(int channel, T value) const { reducer_.add(row_[channel], keep_, value); }
  EVERYPAIR_FUNCTION void row(int channel, T a, T b) const { reducer_.add(row_[channel], keep_, a, b); }
  EVERYPAIR_FUNCTION void column(int channel, T value) const {
    reducer_.mirrored().add(column_[channel], keep_, value);
  }
  EVERYPAIR_FUNCTION void column(int channel, T a, T b) const {
    reducer_.mirrored().add(column_[channel], keep_, a, b);
  }

  // A receiver that also leaves out the pairs where `keep` is false.
  EVERYPAIR_FUNCTION Receiver<T, Reducer, MaskOf<T>> only_if(MaskOf<T> keep) const {
    if constexpr (!std::is_same_v<Mask, KeepAll>) keep = keep && keep_;
    return {reducer_, row_, column_, keep};
  }

  // False where every lane is left out, so that the functor may return early.
  EVERYPAIR_FUNCTION bool any() const {
    if constexpr (std::is_same_v<Mask, KeepAll>) {
      return true;
    } else {
      return math::any(keep_);
    }
  }

 private:
  Reducer reducer_;
  Partial* row_;
  Partial* column_;
  Mask keep_;
};

// Finds the lanes in which a functor keeps a pair, and has it return early, so that it computes no more than its
// cutoff.
template <class T>
struct KeptLanes {
  MaskOf<T> keep;
  unsigned* found;  // a bit for each lane

  EVERYPAIR_FUNCTION void row(int /*channel*/, T /*a*/, T /*b*/ = T(0)) const { *found |= bits_of_mask(keep); }
  EVERYPAIR_FUNCTION void column(int channel, T a, T b = T(0)) const { row(channel, a, b); }
  EVERYPAIR_FUNCTION KeptLanes only_if(MaskOf<T> also) const { return {keep && also, found}; }

  EVERYPAIR_FUNCTION bool any() const {
    *found |= bits_of_mask(keep);
    return false;
  }
};

}  // namespace everypair::detail
