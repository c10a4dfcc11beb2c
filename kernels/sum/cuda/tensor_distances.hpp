// The r2 and dot of a warp's 32 rows with a word of partners, from one matrix product. Where the expanded square would
// cancel, r2 is computed again from differences.
#pragma once
#include "everypair/kernels/sum/cuda/mma.hpp"
#include "everypair/kernels/sum/product_threads.hpp"

namespace everypair::detail {

// A thread's pairs: four own rows by eight partners.
struct PairPlaces {
  static constexpr int kRows = kWordOctets;
  static constexpr int kPartners = 2 * kWordOctets;

  // From the thread's first. Addresses that add these last need no arithmetic of their own.
  __device__ __forceinline__ static int row_step(int r) { return kOctet * r; }
  __device__ __forceinline__ static int partner_step(int p) { return kOctet * (p / 2) + p % 2; }

  __device__ __forceinline__ unsigned row(int r) const { return lane / 4 + row_step(r); }
  __device__ __forceinline__ unsigned partner(int p) const { return 2 * (lane % 4) + partner_step(p); }

  unsigned lane;
};

template <class Real>
using OfPairs = Real[PairPlaces::kRows][PairPlaces::kPartners];

// The own rows are rows j where `kIsColumn`.
template <class Functor, bool kIsColumn>
class TensorDistances {
 public:
  using Real = typename Functor::Real;
  static constexpr int kSteps = OperandShape<Real>::steps(Functor::kAxes);

  __device__ __forceinline__ TensorDistances(const Products& products, std::int64_t own, PairPlaces places)
      : products_(products), own_(own), places_(places) {
    if constexpr (kSteps > 0) {
      const auto* const sizes = static_cast<const RowSize<Real>*>(own_side().sizes) + own;
#pragma unroll
      for (int r = 0; r < kRows; ++r) sizes_[r] = sizes[places.row(r)];
      if (kStages == 1) load_own(0);
    }
  }

  __device__ __forceinline__ const SplitRows& own_side() const {
    return kIsColumn ? products_.split_columns : products_.split_rows;
  }
  __device__ __forceinline__ const SplitRows& other_side() const {
    return kIsColumn ? products_.split_rows : products_.split_columns;
  }

  // For the whole block.
  template <class Stream>
  __device__ __forceinline__ void measure(Stream& stream, std::int64_t other, OfPairs<Real>& squares,
                                          OfPairs<Real>& dots) {
    struct alignas(16) Two {
      RowSize<Real> sizes[2];
    };
    const Two* const of_word = static_cast<const Two*>(other_side().sizes) + places_.lane % 4 + (other >> 1);
    RowSize<Real> partners[kPartners];
#pragma unroll
    for (int p = 0; p < kPartners; p += 2) {
      const Two two = of_word[places_.partner_step(p) / 2];
      partners[p] = two.sizes[0];
      partners[p + 1] = two.sizes[1];
    }
#pragma unroll
    for (int n = 0; n < kRows * kPartners; ++n) dots[n / kPartners][n % kPartners] = -0.0;
#pragma unroll 1
    for (int stage = 0; stage < kStages; ++stage) {
      if (kStages > 1) load_own(stage);
      multiply<Functor::kFastMath ? Parts::leading_halves : Parts::halves, kWordOctets>(
          own_operands_, stream.next(stage), places_.lane, [&](int r, int p, Real sum) { dots[r][p] += sum; });
    }

    Real greatest = 0;
#pragma unroll
    for (int p = 0; p < kPartners; ++p) greatest = fmax(greatest, partners[p].square);
    bool any_cancels = false;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Real scale = sizeof(Real) == 4 ? sizes_[r].scale : 1;
      Real least = -kMinusInfinity;
#pragma unroll
      for (int p = 0; p < kPartners; ++p) {
        const Real product = sizeof(Real) == 4 ? dots[r][p] * partners[p].scale : dots[r][p];
        squares[r][p] = math::fma(product, -2 * scale, sizes_[r].square + partners[p].square);
        dots[r][p] = product * scale;
        least = fmin(least, squares[r][p]);
      }
      any_cancels |= cancels(least, sizes_[r].square + greatest);
    }
    if (Functor::kReadsSquare && any_cancels) mend(other, partners, squares);
  }

 private:
  static constexpr int kRows = PairPlaces::kRows;
  static constexpr int kPartners = PairPlaces::kPartners;
  static constexpr int kStages = (kSteps + kStagePanels - 1) / kStagePanels;
  static constexpr int kStageSteps = kStages == 1 ? kSteps : kStagePanels;

  // Otherwise the product of the two lengths is at most three times r2.
  __device__ __forceinline__ static bool cancels(Real square, Real both_sizes) {
    return !(square > both_sizes * Real(1.0 / 6));
  }

  __device__ __forceinline__ void load_own(int stage) {
    const Operand<Real>* const from = static_cast<const Operand<Real>*>(own_side().operands) +
                                      (own_ / kWordRows * kSteps + stage * kStagePanels) * kPanelOperands;
#pragma unroll
    for (int n = 0; n < kRows * kStageSteps; ++n) {
      own_operands_[n % kRows][n / kRows] =
          load_operand(from + n / kRows * kPanelOperands, n % kRows * kWordRows + places_.lane);
    }
  }

  __device__ __forceinline__ void mend(std::int64_t other, const RowSize<Real> (&partners)[kPartners],
                                       OfPairs<Real>& squares) const {
    unsigned close = 0;
#pragma unroll
    for (int n = 0; n < kRows * kPartners; ++n) {
      const Real both_sizes = sizes_[n / kPartners].square + partners[n % kPartners].square;
      close |= cancels(squares[n / kPartners][n % kPartners], both_sizes) ? 1U << n : 0;
    }
    for (; close != 0; close &= close - 1) {
      const int pair = __ffs(close) - 1;
      const std::int64_t row = own_ + places_.row(pair / kPartners);
      const std::int64_t partner = other + places_.partner(pair % kPartners);
      Real in[2];
      measure_pair(products_, kIsColumn ? partner : row, kIsColumn ? row : partner, in);
#pragma unroll
      for (int n = 0; n < kRows * kPartners; ++n) {
        if (n == pair) squares[n / kPartners][n % kPartners] = in[0];
      }
    }
  }

  const Products& products_;
  std::int64_t own_;
  PairPlaces places_;
  RowSize<Real> sizes_[kRows];
  Operand<Real> own_operands_[kRows][kStageSteps];
};

}  // namespace everypair::detail
