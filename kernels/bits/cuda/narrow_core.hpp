// Hamming distances on up to 256 bits, where every step or two end in a test. Bound by the tensor cores' time plus that
// of the test, one three-way maximum for two products: the two hardly overlap. A lane that passes only sets a bit, so
// hits are dealt with after a stage, by all warps at once.
#pragma once
#include "everypair/kernels/bits/cuda/feed.hpp"
#include "everypair/kernels/bits/cuda/sieve.hpp"

namespace everypair::detail::tensor {

// A team is as small as Hopper allows, so that a hit holds up few warps. It takes several layers of rows through each
// stage, to spare the second-level cache.
inline constexpr int kLayerRows = 4 * kWarpRows;
inline constexpr int kNarrowRows = 4 * kLayerRows;

// 128 bits a step. Choosing the steps at run time cost a tenth of the speed.
template <int kSteps>
struct NarrowCore {
  static constexpr int kWarps = kLayerRows / kWarpRows;

  struct Shared {
    alignas(128) NarrowSlab stages[2][kStageSlabs];
    RowState rows[kNarrowRows];
    Line lines[kWarps];
  };

  const NarrowSlab* queries;
  const NarrowSlab* input;

  static constexpr int kStageBlocks = kStageSlabs / kSteps;
  static constexpr int kDepth = kSteps * kStepBits / 2;

  // A lane's suspects are a bit for each layer, block of the stage and row of its two.
  static constexpr int kLayerSuspects = 2 * kStageSlabs;
  // So many in a warp's stage are a reason to ask for the limits again.
  static constexpr unsigned kDenseSuspects = 64;
  // Warps that flush together hold each other up once.
  static constexpr RowNumber kFlushColumns = 4096;

  template <class Visitor>
  EVERYPAIR_DEVICE void run(Visitor& visitor, Shared& shared, const Area& area) const {
    const Sieve<Visitor> sieve{visitor, {.depth = kDepth, .factor = 1, .fraction_bits = 0}, area, shared.lines[warp()]};
    if (__syncthreads_or(open_rows(sieve, shared, area.first_column)) == 0) return;

    Feed<NarrowSlab, kWarps> feed(shared.stages, input + area.first_column / kBlockColumns * kSteps);
    RowNumber left = area.first_column;
    for (int blocks = static_cast<int>(area.blocks()); blocks > 0; blocks -= kStageBlocks) {
      const NarrowSlab* stage = feed.next(blocks > kStageBlocks);
      const unsigned suspects = take_stage(sieve, shared, stage, min(blocks, kStageBlocks), left);
      const RowNumber next = left + kStageBlocks * kBlockColumns;
      if constexpr (Gathers<Visitor>) {
        const unsigned count = __reduce_add_sync(kAllLanes, __popc(suspects));
        if (count > 0) examine(sieve, shared, stage, suspects, left);
        if (count >= kDenseSuspects && blocks > kStageBlocks) open_rows(sieve, shared, next);
        if ((next - area.first_column) % kFlushColumns == 0) visitor.flush();
      }
      left = next;
    }
  }

  // The warp's own rows. Says whether a pair can pass in those of this lane.
  template <class Visitor>
  EVERYPAIR_DEVICE static bool open_rows(const Sieve<Visitor>& sieve, Shared& shared, RowNumber column) {
    bool open = false;
    __syncwarp();
    for (int layer = lane() / kWarpRows * kLayerRows; layer < kNarrowRows; layer += 2 * kLayerRows) {
      const int row = layer + warp() * kWarpRows + lane() % kWarpRows;
      shared.rows[row] = sieve.open(sieve.area.top() + row, column, 0);
      open |= !shared.rows[row].gate.shut();
    }
    __syncwarp();
    return open;
  }

  template <class Visitor>
  EVERYPAIR_DEVICE unsigned take_stage(const Sieve<Visitor>& sieve, Shared& shared, const NarrowSlab* stage, int blocks,
                                       RowNumber left) const {
    const Area& area = sieve.area;
    unsigned suspects = 0;
    for (RowNumber layer = 0; area.top() + layer < area.end_row; layer += kLayerRows) {
      const RowNumber row = layer + warp() * kWarpRows;
      const RowNumber top = area.top() + row;
      const NarrowSlab* own = queries + min(top, area.end_row - 1) / kBlockColumns * kSteps;
      Fragment fragments[kSteps];
      for (int step = 0; step < kSteps; ++step) fragments[step] = load_fragment(own[step], top);
      const int least[2] = {shared.rows[row + quad()].gate.least, shared.rows[row + quad() + 8].gate.least};
      unsigned bit = 1U << layer / kLayerRows * kLayerSuspects;
#pragma unroll 1
      for (int block = 0; block < blocks; ++block, bit <<= 2) {
        Products products;
        multiply(products, fragments, stage + block * kSteps, false);
        if constexpr (Gathers<Visitor>) {
          const int2 best = best_values(products, NoTerms{}, Gate{}, Gate{});
          if (best.x >= least[0]) suspects |= bit;
          if (best.y >= least[1]) suspects |= 2 * bit;
        } else {
          sieve.sift(products, NoTerms{}, shared.rows + row, top, left + block * kBlockColumns);
        }
      }
    }
    return suspects;
  }

  // A suspect is the 32 columns that one lane had for one row. The warp counts their bits anew, a column to a lane.
  template <class Visitor>
  EVERYPAIR_DEVICE void examine(const Sieve<Visitor>& sieve, const Shared& shared, const NarrowSlab* stage,
                                unsigned suspects, RowNumber left) const {
    constexpr int kAtOnce = 2;
    const RowNumber top = sieve.area.top();
    const NarrowSlab* own = queries + top / kBlockColumns * kSteps;
    for (unsigned lanes = 0; (lanes = __ballot_sync(kAllLanes, suspects != 0)) != 0; suspects &= suspects - 1) {
      const unsigned bit = __ffs(static_cast<int>(suspects)) - 1;
      const unsigned own_row = bit / kLayerSuspects * kLayerRows + warp() * kWarpRows + bit % 2 * 8 + quad();
      const unsigned own_column = bit % kLayerSuspects / 2 * kBlockColumns + 2 * place_in_quad();
      const unsigned own_place = own_column * kNarrowRows + own_row;
      do {
        RowNumber i[kAtOnce];
        RowNumber j[kAtOnce];
        int distance[kAtOnce];
        bool live[kAtOnce];
        int from = 0;
#pragma unroll
        for (int n = 0; n < kAtOnce; ++n) {
          const bool real = lanes != 0;
          if (real) from = 31 - __clz(static_cast<int>(lanes));
          lanes &= ~(1U << from);
          const unsigned place = __shfl_sync(kAllLanes, own_place, from);
          const unsigned row = place % kNarrowRows;
          const unsigned column = place / kNarrowRows + lane() / 2 * 8 + lane() % 2;
          i[n] = top + row;
          j[n] = left + column;
          distance[n] = distance_of(own, top % kBlockColumns + row, stage, column);
          live[n] = real & (kDepth - distance[n] >= shared.rows[row].gate.least) & sieve.area.has_column(i[n], j[n]);
        }
#pragma unroll
        for (int n = 0; n < kAtOnce; ++n) {
          sieve.visitor.offer(i[n], j[n], {static_cast<std::uint32_t>(distance[n]), 0}, live[n]);
        }
      } while (lanes != 0);
    }
  }

  EVERYPAIR_DEVICE static int distance_of(const NarrowSlab* rows, unsigned row, const NarrowSlab* columns,
                                          unsigned column) {
    constexpr unsigned kOtherPieces = kSteps * sizeof(NarrowSlab) / sizeof(uint4) - kBlockColumns;
    const auto bits_of = [](const NarrowSlab* slabs, unsigned n) {
      return reinterpret_cast<const uint4*>(slabs) + (n + n / kBlockColumns * kOtherPieces);
    };
    int distance = 0;
#pragma unroll
    for (int half = 0; half < kSteps; ++half) {
      const uint4 a = __ldg(bits_of(rows, row) + half * kBlockColumns);
      const uint4 b = bits_of(columns, column)[half * kBlockColumns];
      distance += __popc(a.x ^ b.x) + __popc(a.y ^ b.y) + __popc(a.z ^ b.z) + __popc(a.w ^ b.w);
    }
    return distance;
  }
};

}  // namespace everypair::detail::tensor
