// Kernel products and logsumexp on tensor cores, without Kokkos, so that NVRTC compiles them.
//
// As in attention, a warp keeps 32 rows and meets its partners a word at a time: one matrix product gives their r2 and
// dot, the functor runs on the results where they lie, and a second product multiplies its values by the weights.
// Either product may be missing. A block takes 128 rows or 128 columns of a tile, so each pair of one set is met twice,
// and nothing passes between warps. Instruction issue bounds it, or with many weights the tensor cores. A warp
// that evaluates half its rows while the other half's product runs is 5 to 10% slower.
#pragma once
#include "everypair/kernels/sum/cuda/operand_stream.hpp"
#include "everypair/kernels/sum/cuda/tensor_distances.hpp"
#include "everypair/kernels/sum/cuda_warp.hpp"

namespace everypair::detail {

// As a reducer, it keeps the one value that a formula gives each channel and side.
template <class Real>
struct OneValue {
  using Partial = Real;

  __device__ __forceinline__ OneValue mirrored() const { return *this; }

  template <class Mask>
  __device__ __forceinline__ void add(Real& value, Mask keep, Real a, Real b = 1) const {
    value = kept_or(keep, a * b, value);
  }
};

template <class Real, int kCount>
__device__ __forceinline__ void add_values(Real& sum, const Real (&values)[kCount], bool /*weighs*/) {
  Real run = values[0];
#pragma unroll
  for (int n = 1; n < kCount; ++n) run += values[n];
  sum += run;
}

// A logsumexp takes one exp a value, against the greatest so far. That is kept finite, so that an infinite value
// weighs 0 or infinity. In single precision the special-function unit's exp is as good as the sum that it enters.
template <class Real, int kCount>
__device__ __forceinline__ void add_values(WeightedPeak<Real>& partial, const Real (&values)[kCount], bool weighs) {
  if (!weighs) {
    const MaxReducer<Real> greatest({Reduce::max});
#pragma unroll
    for (int n = 0; n < kCount; ++n) greatest.merge(partial, greatest.open(values[n]));
    return;
  }
  constexpr Real kMost = sizeof(Real) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
  constexpr unsigned kForm = sizeof(Real) == 4 ? kExpFast : kExpAccurate;
  Real peak = fmax(partial.peak, -kMost);
#pragma unroll
  for (int n = 0; n < kCount; ++n) peak = fmax(peak, values[n]);
  peak = fmin(peak, kMost);
  Real run = -0.0;
#pragma unroll
  for (int n = 0; n < kCount; ++n) run += tuned::exp<kForm>(values[n] - peak);
  partial = {peak, math::fma(partial.weight, tuned::exp<kForm>(partial.peak - peak), run)};
}

template <class Functor>
struct TensorShape {
  using Real = typename Functor::Real;
  using Shape = OperandShape<Real>;

  static constexpr int kSteps = Shape::steps(Functor::kAxes);
  static constexpr int kOctets = Shape::octets(Functor::kWeights);
  static constexpr int kPassOctets = kOctets < Shape::kMostPassOctets ? kOctets : Shape::kMostPassOctets;
  static constexpr int kPasses =
      kOctets == kPassOctets ? 1 : (kOctets + Shape::kMostPassOctets - 1) / Shape::kMostPassOctets;
  using Stream = OperandStream<Real, kSteps, kOctets, kPassOctets>;

  // About the registers that its arrays take.
  static constexpr int kHeld =
      (kSteps > 0 ? 16 * Stream::kStageSteps + 24 : 0) + (kOctets > 0 ? 32 : 0) +
      (32 + 8 * kPassOctets + 4 * Functor::kRowTerms + 8 * Functor::kChannels) * sizeof(Real) / 4;
  static constexpr int kBlocksAtOnce = kHeld <= 104 ? 4 : (kHeld <= 148 ? 3 : 2);
};

// What one warp does. Its own rows are rows j where `kIsColumn`.
template <class Functor, template <class> class Reducer, bool kIsColumn>
class TensorStrip {
 public:
  using Real = typename Functor::Real;
  using Shape = TensorShape<Functor>;

  // The block's rows start at `first` within the tile.
  __device__ __forceinline__ TensorStrip(const Functor& functor, const TileWork& work, const Tile<Functor>& tile,
                                         int first, int rank, unsigned* mask_words)
      : functor_(functor),
        work_(work),
        rank_(rank),
        places_{static_cast<unsigned>(rank) % kWordRows},
        mask_words_(mask_words),
        offset_(first + uniform(rank / kWordRows) * kWordRows),
        own_((kIsColumn ? tile.left : tile.top) + offset_),
        partials_((kIsColumn ? tile.column_partials : tile.row_partials) + offset_),
        distances_(work.products, own_, places_) {
    const int begin = kIsColumn && tile.diagonal ? first : 0;
    const int end = kIsColumn ? tile.height : tile.width_before(first + kPanelOperands);
    first_other_ = (kIsColumn ? tile.top : tile.left) + begin;
    words_ = (end - begin + kWordRows - 1) / kWordRows;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      unpack(packets_of<Real>(kIsColumn ? work.column_terms : work.row_terms, kOwnTerms, own_) + places_.row(r),
             own_terms_[r]);
    }
  }

  // For the whole block.
  __device__ __forceinline__ void run(Operand<Real>* ring) {
#pragma unroll 1
    for (int pass = 0; pass < Shape::kPasses; ++pass) {
      const int octet = pass * Shape::kPassOctets;
      typename Shape::Stream stream(ring, distances_.other_side().operands, work_.products.split_weights,
                                    first_other_ / kWordRows, words_, octet, rank_);
      Partial sums[kRows][kSums];
#pragma unroll
      for (int n = 0; n < kRows * kSums; ++n) sums[n / kSums][n % kSums] = Reducer<Real>::start();
      const Packet<Real>* const terms = packets_of<Real>(other_terms(), kOtherTerms, first_other_);
      const Packet<Real>* ahead = terms + kWordPackets + places_.lane;
      Word word{terms + places_.partner(0)};
      // Whatever can be decided for 32 words at once stays out of the inner loop, where each instruction counts.
#pragma unroll 1
      while (word.number < words_) {
        word.doubtful = __ballot_sync(kWholeWarp, may_omit(word.number + places_.lane));
        unsigned unusual = Reducer<Real>::kIsSum || (weighs() && sign() > 0) ? word.doubtful : ~0U;
#pragma unroll 1
        for (const int end = min(word.number + kWordRows, words_); word.number < end; ++word.number, unusual >>= 1) {
          prefetch(ahead, word.number + 1);
          meet(stream, word, (unusual & 1) != 0, sums);
          word.partners += kWordPackets;
          ahead += kWordPackets;
        }
      }
      store(sums, octet);
    }
  }

 private:
  using Partial = typename Reducer<Real>::Partial;

  static constexpr int kRows = PairPlaces::kRows;
  static constexpr int kPartners = PairPlaces::kPartners;
  static constexpr int kChannels = Functor::kChannels;
  static constexpr int kOwnTerms = kIsColumn ? Functor::kColumnTerms : Functor::kRowTerms;
  static constexpr int kOtherTerms = kIsColumn ? Functor::kRowTerms : Functor::kColumnTerms;
  static constexpr int kSums = Shape::kOctets > 0 ? 2 * Shape::kPassOctets : kChannels;  // of a row, in this thread
  static constexpr int kWordPackets = packets_for<Real>(kOtherTerms) * kWordRows;
  static constexpr int kAtOnce = kChannels == 1 ? kPartners : 2;

  using Values = Real[kRows][kChannels][kAtOnce];

  // The thread's pairs with a word of partners.
  struct Word {
    const Packet<Real>* partners;  // the terms of the first
    int number;
    unsigned doubtful;  // a bit for each of 32 words, set where it may leave pairs out
    unsigned omitted;   // bit kPartners r + p
    OfPairs<Real> squares;
    OfPairs<Real> dots;
  };

  __device__ __forceinline__ const void* other_terms() const {
    return kIsColumn ? work_.row_terms : work_.column_terms;
  }

  __device__ __forceinline__ bool may_omit(int word) const {
    if (word >= words_) return false;
    const Omissions& omissions = work_.omissions;
    const std::int64_t top = kIsColumn ? first_of(word) : own_;
    const std::int64_t left = kIsColumn ? own_ : first_of(word);
    const std::uint64_t* const skip = omissions.first_skip(top, left);
    return omissions.may_omit(omissions.summary(top, kWordRows), top, left) ||
           (skip != omissions.end_of_skips(top) && Omissions::column_of(*skip) < left + kWordRows);
  }

  __device__ __forceinline__ unsigned omitted_pairs(const Word& word) const {
    if ((word.doubtful >> word.number % kWordRows & 1) == 0) return 0;
    const std::int64_t top = kIsColumn ? first_of(word.number) : own_;
    const std::int64_t left = kIsColumn ? own_ : first_of(word.number);
    StripMask<1> mask(work_.omissions, top, left, mask_words_);
    if (mask.describe(work_.omissions, top, left, places_.lane, kWordRows / 2) == 0) return 0;
    unsigned omitted = 0;
#pragma unroll 1
    for (int n = 0; n < kRows * kPartners; ++n) {
      const int row = places_.row(n / kPartners);
      const int partner = places_.partner(n % kPartners);
      omitted |= mask.kept(kIsColumn ? partner : row, kIsColumn ? row : partner) ? 0 : 1U << n;
    }
    __syncwarp();
    return omitted;
  }

  __device__ __forceinline__ std::int64_t first_of(int word) const { return first_other_ + word * kWordRows; }

  // Past the last word too, which does no harm.
  __device__ __forceinline__ void prefetch(const Packet<Real>* terms, int word) const {
#pragma unroll
    for (int k = 0; k < kWordPackets; k += kWordRows) prefetch_line(terms + k);
    if constexpr (Shape::kSteps > 0) {
      prefetch_line(static_cast<const RowSize<Real>*>(distances_.other_side().sizes) + first_of(word) + places_.lane);
    }
  }

  __device__ __forceinline__ void meet(typename Shape::Stream& stream, Word& word, bool is_unusual,
                                       Partial (&sums)[kRows][kSums]) {
    if constexpr (Shape::kSteps > 0) distances_.measure(stream, first_of(word.number), word.squares, word.dots);
    if constexpr (Shape::kOctets > 0) {
      Values values;
      evaluate(word, 0, values);
      if (is_unusual) {
        word.omitted = omitted_pairs(word);
        leave_out(word, 0, values);
      }
      weigh(stream, values, sums);
    } else if (is_unusual) {
      word.omitted = omitted_pairs(word);
      reduce<true>(word, weighs(), sums);
    } else {
      reduce<false>(word, true, sums);  // without a branch, so that exps overlap with the formula
    }
  }

  __device__ __forceinline__ int sign() const {
    return Reducer<Real>::kIsSum ? 1 : (kIsColumn ? work_.reduction.column_sign : work_.reduction.row_sign);
  }
  __device__ __forceinline__ bool weighs() const { return work_.reduction.reduce == Reduce::logsumexp; }
  __device__ __forceinline__ Real nothing() const { return Reducer<Real>::kIsSum ? 0 : sign() * Real(kMinusInfinity); }

  // With the thread's partners from `first` on.
  __device__ __forceinline__ void evaluate(const Word& word, int first, Values& values) const {
#pragma unroll
    for (int p = first; p < first + kAtOnce; ++p) {
      Real partner[kOtherTerms];
      unpack(word.partners + places_.partner_step(p), partner);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const Real in[2] = {word.squares[r][p], word.dots[r][p]};
        Real received[2][kChannels];
#pragma unroll
        for (int k = 0; k < kChannels; ++k) received[0][k] = received[1][k] = nothing();
        functor_(kIsColumn ? partner : own_terms_[r], kIsColumn ? own_terms_[r] : partner, in,
                 Receiver<Real, OneValue<Real>>({}, received[0], received[1]));
#pragma unroll
        for (int k = 0; k < kChannels; ++k) values[r][k][p - first] = received[kIsColumn ? 1 : 0][k];
      }
    }
  }

  // Also applies the sign.
  __device__ __forceinline__ void leave_out(const Word& word, int first, Values& values) const {
#pragma unroll
    for (int n = 0; n < kRows * kChannels * kAtOnce; ++n) {
      const int r = n / kAtOnce / kChannels;
      Real& value = values[r][n / kAtOnce % kChannels][n % kAtOnce];
      value = sign() * ((word.omitted >> (kPartners * r + first + n % kAtOnce) & 1) != 0 ? nothing() : value);
    }
  }

  template <bool kLeavesOut>
  __device__ __forceinline__ void reduce(const Word& word, bool weighs, Partial (&sums)[kRows][kSums]) const {
#pragma unroll
    for (int first = 0; first < kPartners; first += kAtOnce) {
      Values values;
      evaluate(word, first, values);
      if (kLeavesOut) leave_out(word, first, values);
#pragma unroll
      for (int n = 0; n < kRows * kChannels; ++n) {
        add_values(sums[n / kChannels][n % kChannels], values[n / kChannels][n % kChannels], weighs);
      }
    }
  }

  __device__ __forceinline__ void weigh(typename Shape::Stream& stream, const Values& values,
                                        Partial (&sums)[kRows][kSums]) const {
    Operand<Real> factors[kRows][kWordOctets];
#pragma unroll
    for (int n = 0; n < kRows * kWordOctets; ++n) {
      const Real* const two = values[n / kWordOctets][0] + n % kWordOctets * 2;
      factors[n / kWordOctets][n % kWordOctets] = operand_of(two[0], two[1]);
    }
    multiply<Parts::tf32, Shape::kPassOctets>(factors, stream.next(Shape::Stream::kPositionStages), places_.lane,
                                              [&](int r, int k, Real sum) { sums[r][k] += sum; });
  }

  // Four lanes share a row: each has some of its weights, or else some of its partners.
  __device__ __forceinline__ void store(Partial (&sums)[kRows][kSums], int first_octet) const {
    const Reducer<Real> reducer(work_.reduction);
#pragma unroll
    for (int n = 0; n < kRows * kSums; ++n) {
      Partial sum = sums[n / kSums][n % kSums];
      int channel = n % kSums;
      bool is_stored = places_.lane % 4 == 0;
      if constexpr (Shape::kOctets > 0) {
        channel = kOctet * first_octet + places_.partner(channel);
        is_stored = channel < Functor::kWeights;
      } else {
        reducer.merge(sum, exchange(sum, 1));
        reducer.merge(sum, exchange(sum, 2));
      }
      if (is_stored)
        (partials_ + places_.row(0) + channel * work_.side)[places_.row_step(n / kSums)] = reducer.close(sum);
    }
  }

  const Functor& functor_;
  const TileWork& work_;
  int rank_;
  PairPlaces places_;
  unsigned* mask_words_;
  int offset_;  // within the tile
  std::int64_t own_;
  Real* partials_;
  TensorDistances<Functor, kIsColumn> distances_;
  std::int64_t first_other_ = 0;
  int words_ = 0;
  Real own_terms_[kRows][kOwnTerms];
};

// There are 2 `side` threads for each tile from `first` on.
template <class Functor, template <class> class Reducer>
__device__ __forceinline__ void run_tensor_tiles(const Functor& functor, const TileWork& work, std::int64_t first) {
  using Stream = typename TensorShape<Functor>::Stream;
  __shared__ alignas(128) Operand<typename Functor::Real>
      ring[Stream::kStageOperands > 0 ? Stream::kRingStages * Stream::kStageOperands : 1];
  __shared__ unsigned mask_words[kWordOctets][kWordRows];
  const unsigned strips = work.side / kPanelOperands;
  const Tile<Functor> tile(work, first + blockIdx.x / (2 * strips),
                           Functor::kWeights > 0 ? Functor::kWeights : Functor::kChannels);
  const int own = blockIdx.x % strips * kPanelOperands;
  unsigned* const words = mask_words[threadIdx.x / kWordRows];
  if (blockIdx.x / strips % 2 == 0) {
    if (own < tile.height) TensorStrip<Functor, Reducer, false>(functor, work, tile, own, threadIdx.x, words).run(ring);
  } else if constexpr (kGivesColumns<Functor>) {
    if (own < tile.width) TensorStrip<Functor, Reducer, true>(functor, work, tile, own, threadIdx.x, words).run(ring);
  }
}

}  // namespace everypair::detail
