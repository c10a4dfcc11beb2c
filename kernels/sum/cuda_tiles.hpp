// Tiles of a pair sum on CUDA.
//
// Instruction issue bounds it in single precision and the FP64 units in double, so all but the functor's arithmetic is
// spread over several rows a thread. A block takes a tile, and each of its four warps a quarter of the columns. A warp
// keeps a strip of rows in registers and meets 32 columns in 32 steps: at step s a lane has column `lane ^ s`, whose
// partial results follow it from lane to lane by shuffles. Only steps that have a pair to leave out are masked.
// Partial results join a second level every 16 or 32 steps, which is what bounds the rounding error.
#pragma once
#include "everypair/kernels/sum/portable_tiles.hpp"

namespace everypair::detail {

inline constexpr unsigned kWholeWarp = ~0U;

template <class Real>
__device__ __forceinline__ Real exchange(Real value, int distance) {
  return __shfl_xor_sync(kWholeWarp, value, distance);
}
template <class Real>
__device__ __forceinline__ WeightedPeak<Real> exchange(WeightedPeak<Real> value, int distance) {
  return {exchange(value.peak, distance), exchange(value.weight, distance)};
}

// The pairs left out of a warp's strip of rows, for one word of columns after another.
template <int kRows>
class StripMask {
 public:
  __device__ __forceinline__ StripMask(const Omissions& omissions, std::int64_t top, std::int64_t left, unsigned* words)
      : words_(words), rows_(omissions.summary(top, kRows * kWordRows)), skip_(omissions.first_skip(top, left)) {
    listed_ = skip_ != omissions.end_of_skips(top) ? Omissions::column_of(*skip_) : kNoMore;
  }

  // Returns whether any pair may be left out. If so, `kept` and `touches` answer for these columns.
  __device__ __forceinline__ bool describe(const Omissions& omissions, std::int64_t top, std::int64_t left, int lane) {
    const bool unlisted = omissions.may_omit(rows_, top, left);
    if (!unlisted && listed_ >= left + kWordRows) return false;
#pragma unroll 1
    for (int row = lane; row < kRows * kWordRows; row += kWordRows) {
      words_[row] = unlisted ? omissions.word(top + row, left) : 0;
    }
    __syncwarp();
    while (listed_ < left + kWordRows) {
      const std::uint64_t skip = lane < omissions.end_of_skips(top) - skip_ ? skip_[lane] : kNoMore * kBandRows;
      const std::int64_t column = Omissions::column_of(skip);
      const bool due = column < left + kWordRows;
      const unsigned row = Omissions::row_in_band(skip) - top % kBandRows;
      if (due && row < kRows * kWordRows) atomicOr(words_ + row, 1U << column % kWordRows);
      const int taken = __popc(__ballot_sync(kWholeWarp, due));
      skip_ += taken;
      if (taken < kWordRows) listed_ = __shfl_sync(kWholeWarp, static_cast<unsigned>(column), taken);
    }
    __syncwarp();
    any_row_ = 0;
    for (int r = 0; r < kRows; ++r) any_row_ |= words_[r * kWordRows + lane];
    return true;
  }

  // Whether any lane leaves out a pair in the `steps` columns around its own.
  __device__ __forceinline__ bool touches(int column, int steps) const {
    return __any_sync(kWholeWarp, any_row_ >> (column & -steps) & ((1U << steps) - 1)) != 0;
  }

  __device__ __forceinline__ bool kept(int row, int column) const { return (words_[row] & 1U << column) == 0; }

 private:
  static constexpr std::int64_t kNoMore = ~0U;

  unsigned* words_;
  RowSummary rows_;
  const std::uint64_t* skip_;
  unsigned listed_;  // the column of that skip
  unsigned any_row_ = 0;
};

template <class Functor, template <class> class Reducer>
struct CudaTiles {
  using Real = typename Functor::Real;
  using Partial = typename Reducer<Real>::Partial;

  static constexpr bool kIsSum = Reducer<Real>::kIsSum;
  static constexpr int kWarps = 4;
  static constexpr int kChannels = Functor::kChannels;
  static constexpr int kRegistersPerRow = (Functor::kRowTerms * sizeof(Real) + 2 * kChannels * sizeof(Partial)) / 4;
  static constexpr int kRows = power_of_two_within(144 / kRegistersPerRow, 1, kIsSum ? 32 / sizeof(Real) : 2);
  static constexpr int kStrip = kRows * kWordRows;
  static constexpr int kSteps = kIsSum && Functor::kColumnTerms <= 8 ? 16 / sizeof(Real) : 1;  // unrolled
  static constexpr int kBlocksAtOnce = kRows * kRegistersPerRow <= 112 && Functor::kColumnTerms <= 8 ? 3 : 2;

  static constexpr int kPerPacket = kPacketLayout<Real>.packet;
  static constexpr int kPackets = (Functor::kColumnTerms + kPerPacket - 1) / kPerPacket;
  // Wider columns than shared memory holds are read through L1.
  static constexpr bool kStaged = kPackets <= 17;

  struct alignas(16) Packet {
    Real terms[kPerPacket];
  };

  struct Strip {
    Real terms[kRows][Functor::kRowTerms];
    Partial partials[kRows][kChannels];
  };

  Functor functor;
  TileWork work;
  std::int64_t first;

  static void run(const TileWork& work, std::int64_t first, std::int64_t end) {
    using Teams = Kokkos::TeamPolicy<Kokkos::Cuda, Kokkos::LaunchBounds<kWarps * kWordRows, kBlocksAtOnce>>;
    Kokkos::parallel_for("everypair::sum::cuda_tiles",
                         Teams(space_of(work), static_cast<int>(end - first), kWarps * kWordRows),
                         CudaTiles{work.copy_of_functor<Functor>(), work, first});
  }

  __device__ __forceinline__ void operator()(const TileTeams::member_type& team) const {
    __shared__ unsigned words[kWarps][kStrip];
    const int lane = team.team_rank() % kWordRows;
    // The shuffle tells the compiler that a warp's lanes agree on this.
    const int warp = __shfl_sync(kWholeWarp, team.team_rank() / kWordRows, 0);
    const Reducer<Real> reducer(work.reduction);
    const Tile<Functor> tile(work, first + team.league_rank());
    const int first_column = warp * (work.side / kWarps);

#pragma unroll 1
    for (int row = 0; row < tile.height; row += kStrip) {
      Strip strip;
      Partial sums[kRows][kChannels];
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        unpack(packets<Functor::kRowTerms>(work.row_terms, tile.top + row + r * kWordRows) + lane, strip.terms[r]);
        restart(sums[r]);
      }
      StripMask<kRows> mask(work.omissions, tile.top + row, tile.left + first_column, words[warp]);
      const int end_column = min(first_column + work.side / kWarps, tile.width_before(row + kStrip));
#pragma unroll 1
      for (int column = first_column; column < end_column; column += kWordRows) {
        const Packet* columns = stage(tile.left + column, warp, lane);
        const bool fresh = row == 0 || (tile.diagonal && column >= row);
        const bool omits = mask.describe(work.omissions, tile.top + row, tile.left + column, lane);
        meet(strip, columns, omits, mask, lane, fresh, tile.column_partials + column + lane);
#pragma unroll
        for (int k = 0; k < kRows * kChannels; ++k) {
          reducer.merge(sums[k / kChannels][k % kChannels], strip.partials[k / kChannels][k % kChannels]);
        }
      }
      join_warps(sums, warp, lane, tile.row_partials + row);
    }
  }

  template <int kTerms>
  __device__ __forceinline__ static const Packet* packets(const void* terms, std::int64_t first_row) {
    return static_cast<const Packet*>(terms) + first_row * ((kTerms + kPerPacket - 1) / kPerPacket);
  }

  template <int kTerms>
  __device__ __forceinline__ static void unpack(const Packet* from, Real (&terms)[kTerms]) {
#pragma unroll
    for (int first = 0; first < kTerms; first += kPerPacket) {
      const Packet packet = from[first / kPerPacket * kWordRows];
#pragma unroll
      for (int k = 0; k < kPerPacket && first + k < kTerms; ++k) terms[first + k] = packet.terms[k];
    }
  }

  __device__ __forceinline__ static void restart(Partial (&partials)[kChannels]) {
#pragma unroll
    for (int k = 0; k < kChannels; ++k) partials[k] = Reducer<Real>::start();
  }

  __device__ __forceinline__ const Packet* stage(std::int64_t first_column, int warp, int lane) const {
    const Packet* columns = packets<Functor::kColumnTerms>(work.column_terms, first_column);
    __syncwarp();
    if constexpr (kStaged) {
      __shared__ Packet staged[kWarps][kPackets * kWordRows];
#pragma unroll
      for (int k = 0; k < kPackets; ++k) staged[warp][k * kWordRows + lane] = columns[k * kWordRows + lane];
      __syncwarp();
      columns = staged[warp];
    }
    return columns;
  }

  // The strip against 32 columns. The lane's own column has its partial results so far at `closed`, unless `fresh`.
  __device__ __forceinline__ void meet(Strip& strip, const Packet* columns, bool omits, const StripMask<kRows>& mask,
                                       int lane, bool fresh, Real* closed) const {
    constexpr int kHalf = kWordRows / 2;
    const Reducer<Real> reducer(work.reduction);
    Partial own[kChannels];
#pragma unroll
    for (int k = 0; k < kChannels; ++k) own[k] = fresh ? reducer.start() : reducer.open(closed[k * work.side]);
#pragma unroll
    for (int r = 0; r < kRows; ++r) restart(strip.partials[r]);

#pragma unroll 1
    for (int half = 0; half < kWordRows; half += kHalf) {
      Partial passed[kChannels];
      restart(passed);
#pragma unroll 1
      for (int at = half; at < half + kHalf; at += kSteps) {
        if (kIsSum && !(omits && mask.touches(lane ^ at, kSteps))) {
#pragma unroll
          for (int k = 0; k < kSteps; ++k) {
            step<false>(strip, columns, omits, mask, lane, lane ^ at ^ k, passed);
            pass_on(passed, k + 1 < kSteps ? k ^ (k + 1) : distance_after(at + k));
          }
        } else {
#pragma unroll 1
          for (int k = 0; k < kSteps; ++k) {
            step<true>(strip, columns, omits, mask, lane, lane ^ at ^ k, passed);
            pass_on(passed, distance_after(at + k));
          }
        }
      }
#pragma unroll
      for (int k = 0; k < kChannels; ++k) reducer.merge(own[k], passed[k]);
    }
#pragma unroll
    for (int k = 0; k < kChannels && kGivesColumns<Functor>; ++k) closed[k * work.side] = reducer.close(own[k]);
  }

  // After each half, a column's partial results go home to the lane of its own number.
  __device__ __forceinline__ static int distance_after(int step) {
    return (step + 1) % (kWordRows / 2) == 0 ? step : step ^ (step + 1);
  }

  __device__ __forceinline__ static void pass_on(Partial (&passed)[kChannels], int distance) {
#pragma unroll
    for (int k = 0; k < kChannels && kGivesColumns<Functor>; ++k) passed[k] = exchange(passed[k], distance);
  }

  template <bool kMasked>
  __device__ __forceinline__ void step(Strip& strip, const Packet* columns, bool omits, const StripMask<kRows>& mask,
                                       int lane, int column, Partial* passed) const {
    Real j[Functor::kColumnTerms];
    unpack(columns + column, j);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Receiver<Real, Reducer<Real>> out(Reducer<Real>(work.reduction), strip.partials[r], passed);
      if constexpr (kMasked) {
        functor(strip.terms[r], j, out.only_if((!kIsSum && !omits) || mask.kept(r * kWordRows + lane, column)));
      } else {
        functor(strip.terms[r], j, out);
      }
    }
  }

  // Each warp has seen a quarter of the strip's columns.
  __device__ __forceinline__ void join_warps(const Partial (&sums)[kRows][kChannels], int warp, int lane,
                                             Real* closed) const {
    __shared__ Partial quarters[kWarps][kStrip];
    const Reducer<Real> reducer(work.reduction);
#pragma unroll
    for (int k = 0; k < kChannels; ++k) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) quarters[warp][r * kWordRows + lane] = sums[r][k];
      __syncthreads();
#pragma unroll 1
      for (int row = warp * kWordRows + lane; row < kStrip; row += kWarps * kWordRows) {
        Partial whole = quarters[0][row];
        for (int other = 1; other < kWarps; ++other) reducer.merge(whole, quarters[other][row]);
        closed[k * work.side + row] = reducer.close(whole);
      }
      __syncthreads();
    }
  }
};

struct CudaLoops : PortableLoops {
  static constexpr const char* kName = "sum-cuda";

  template <class Functor, template <class> class Reducer>
  using Tiles = CudaTiles<Functor, Reducer>;
};

}  // namespace everypair::detail
