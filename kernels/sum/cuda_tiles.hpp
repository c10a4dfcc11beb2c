// Tiles of a pair sum on CUDA, without Kokkos, so that NVRTC compiles them too.
//
// Instruction issue and the two register banks that feed it bound the kernel, so all but the functor's arithmetic is
// spread over several rows a thread. A block takes a tile, and each of its four warps a quarter of the columns. A warp
// keeps a strip of rows in registers and meets 32 columns in 32 steps: at step s a lane has column `lane ^ s`, whose
// partial results follow it from lane to lane by shuffles. Only steps that have a pair to leave out are masked.
// Partial results join a second level every 16 or 32 steps, which is what bounds the rounding error.
//
// Gravity forces take 3 to 8% longer with four rows a thread, with all sums in registers, or launched by Kokkos's
// teams. Longer unrolling gains 2% there, and costs Yukawa 15 to 23%.
#pragma once
#include "everypair/kernels/sum/cuda_warp.hpp"
#include "everypair/kernels/sum/packets.hpp"
#include "everypair/kernels/sum/receiver.hpp"

namespace everypair::detail {

template <class Functor, template <class> class Reducer>
struct CudaTiles {
  using Real = typename Functor::Real;
  using Partial = typename Reducer<Real>::Partial;

  static constexpr bool kIsSum = Reducer<Real>::kIsSum;
  static constexpr int kWarps = 4;
  static constexpr int kThreads = kWarps * kWordRows;
  static constexpr int kHalf = kWordRows / 2;
  static constexpr int kChannels = Functor::kChannels;
  static constexpr int kRegistersPerRow = (Functor::kRowTerms * sizeof(Real) + 2 * kChannels * sizeof(Partial)) / 4;
  static constexpr int kRows = power_of_two_within(144 / kRegistersPerRow, 1, kIsSum ? 32 / sizeof(Real) : 2);
  static constexpr int kStrip = kRows * kWordRows;
  static constexpr bool kNarrow = Functor::kColumnTerms <= 8 && kRows * kRegistersPerRow <= 112;
  // Steps unrolled, and blocks on a multiprocessor, which caps the registers: the best of those tried on an H100.
  static constexpr bool kLight = kRows * kRegistersPerRow <= 48;
  static constexpr bool kDouble = sizeof(Real) == 8;
  static constexpr int kSteps = !kIsSum || !kNarrow ? 1 : (kDouble && !kLight ? 8 : 4);
  static constexpr int kBlocksAtOnce = !kNarrow ? 2 : (kLight ? 4 : 3) - (kDouble ? 1 : 0);
  // The rows' second level then lies in local memory, which leaves the compiler registers to overlap pairs with.
  static constexpr bool kCrowded = kIsSum && kNarrow && !kLight && !kDouble;

  static constexpr int kPackets = packets_for<Real>(Functor::kColumnTerms);
  // Columns that do not fit a block's 48 KiB of shared memory beside the rest are read through L1.
  static constexpr bool kStaged = kPackets <= 17;

  struct Strip {
    Real terms[kRows][Functor::kRowTerms];
    Partial partials[kRows][kChannels];
  };

  Functor functor;
  TileWork work;
  std::int64_t first;

  __device__ __forceinline__ void operator()(unsigned thread, int /*unused*/) const {
    __syncthreads();  // shows the compiler that the whole block is here
    __shared__ unsigned words[kWarps][kStrip];
    const int rank = thread % kThreads;
    const int lane = rank % kWordRows;
    const int warp = uniform(rank / kWordRows);
    const Reducer<Real> reducer(work.reduction);
    const Tile<Functor> tile(work, first + uniform<int>(thread / kThreads));
    const int first_column = warp * (work.side / kWarps);

#pragma unroll 1
    for (int row = 0; row < tile.height; row += kStrip) {
      Strip strip;
      alignas(16) Partial second_level[kRows][kChannels];
      auto& sums = kCrowded ? in_memory(second_level) : second_level;
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        unpack(packets_of<Real>(work.row_terms, Functor::kRowTerms, tile.top + row + r * kWordRows) + lane,
               strip.terms[r]);
        restart(sums[r]);
      }
      StripMask<kRows> mask(work.omissions, tile.top + row, tile.left + first_column, words[warp]);
      const int end_column = min(first_column + work.side / kWarps, tile.width_before(row + kStrip));
#pragma unroll 1
      for (int column = first_column; column < end_column; column += kWordRows) {
        const Packet<Real>* columns = stage(tile.left + column, warp, lane);
        const bool fresh = row == 0 || (tile.diagonal && column >= row);
        const unsigned masked = mask.describe(work.omissions, tile.top + row, tile.left + column, lane, kSteps);
        meet(strip, columns, masked, mask, lane, fresh, tile.column_partials + column + lane);
#pragma unroll
        for (int k = 0; k < kRows * kChannels; ++k) {
          reducer.merge(sums[k / kChannels][k % kChannels], strip.partials[k / kChannels][k % kChannels]);
        }
      }
      join_warps(sums, warp, lane, tile.row_partials + row);
    }
  }

  __device__ __forceinline__ static void restart(Partial (&partials)[kChannels]) {
#pragma unroll
    for (int k = 0; k < kChannels; ++k) partials[k] = Reducer<Real>::start();
  }

  // Loads these 32 columns, and prefetches the next.
  __device__ __forceinline__ const Packet<Real>* stage(std::int64_t first_column, int warp, int lane) const {
    const Packet<Real>* columns = packets_of<Real>(work.column_terms, Functor::kColumnTerms, first_column);
#pragma unroll
    for (int k = 0; k < kPackets && kNarrow && first_column + kWordRows < work.columns; ++k) {
      prefetch_line(columns + (kPackets + k) * kWordRows + lane);
    }
    __syncwarp();
    if constexpr (kStaged) {
      __shared__ Packet<Real> staged[kWarps][kPackets * kWordRows];
#pragma unroll
      for (int k = 0; k < kPackets; ++k) staged[warp][k * kWordRows + lane] = columns[k * kWordRows + lane];
      __syncwarp();
      columns = with_fixed_address(staged[warp]);
    }
    return columns;
  }

  // The strip against 32 columns. The lane's own column has its partial results so far at `closed`, unless `fresh`.
  __device__ __forceinline__ void meet(Strip& strip, const Packet<Real>* columns, unsigned masked,
                                       const StripMask<kRows>& mask, int lane, bool fresh, Real* closed) const {
    const Reducer<Real> reducer(work.reduction);
    masked = uniform(masked);
    Partial own[kChannels];
#pragma unroll
    for (int k = 0; k < kChannels; ++k) own[k] = fresh ? reducer.start() : reducer.open(closed[k * work.side]);
#pragma unroll
    for (int r = 0; r < kRows; ++r) restart(strip.partials[r]);

#pragma unroll 1
    for (int at = 0; at < kWordRows;) {
      const int end = at + kHalf;
      Partial passed[kChannels];
      restart(passed);
#pragma unroll 1
      while (at < end) {
        const int plain_end = kIsSum ? min(end, at + __clz(__brev(masked >> at))) : at;
#pragma unroll 1
        for (; at < plain_end; at += kSteps) {
#pragma unroll
          for (int k = 0; k < kSteps; ++k) {
            step(strip, columns, passed, lane ^ at ^ k, [](int /*r*/) { return KeepAll{}; });
            pass_on(passed, k + 1 < kSteps ? k ^ (k + 1) : distance_after(at + k));
          }
        }
#pragma unroll 1
        for (const int masked_end = min(end, at + kSteps); at < masked_end; ++at) {
          step(strip, columns, passed, lane ^ at,
               [&](int r) { return (!kIsSum && masked == 0) || mask.kept(r * kWordRows + lane, lane ^ at); });
          pass_on(passed, distance_after(at));
        }
      }
#pragma unroll
      for (int k = 0; k < kChannels; ++k) reducer.merge(own[k], passed[k]);
    }
#pragma unroll
    for (int k = 0; k < kChannels && kGivesColumns<Functor>; ++k) closed[k * work.side] = reducer.close(own[k]);
  }

  // After each half, a column's partial results return to the lane of its own number.
  __device__ __forceinline__ static int distance_after(int step) {
    return (step + 1) % kHalf == 0 ? step : step ^ (step + 1);
  }

  __device__ __forceinline__ static void pass_on(Partial (&passed)[kChannels], int distance) {
#pragma unroll
    for (int k = 0; k < kChannels && kGivesColumns<Functor>; ++k) passed[k] = exchange(passed[k], distance);
  }

  template <class Keeps>
  __device__ __forceinline__ void step(Strip& strip, const Packet<Real>* columns, Partial* passed, int column,
                                       Keeps keeps) const {
    Real j[Functor::kColumnTerms];
    unpack(columns + column, j);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      using Out = Receiver<Real, Reducer<Real>, decltype(keeps(r))>;
      functor(strip.terms[r], j, Out(Reducer<Real>(work.reduction), strip.partials[r], passed, keeps(r)));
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
      for (int row = warp * kWordRows + lane; row < kStrip; row += kThreads) {
        Partial whole = quarters[0][row];
        for (int other = 1; other < kWarps; ++other) reducer.merge(whole, quarters[other][row]);
        closed[k * work.side + row] = reducer.close(whole);
      }
      __syncthreads();
    }
  }
};

}  // namespace everypair::detail
