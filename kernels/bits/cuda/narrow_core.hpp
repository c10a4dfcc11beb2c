// Hamming distances on up to 256 bits, where every step or two end in a test. Bound by the tensor cores' time plus that
// of the test, one three-way maximum for two products: the two hardly overlap. A lane that passes only sets a bit, so
// hits are dealt with after a stage, by all warps at once. Where they are dense, shared memory's banks bound that.
#pragma once
#include "everypair/kernels/bits/cuda/double_buffer.hpp"
#include "everypair/kernels/bits/cuda/filter.hpp"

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

  // A flag stands for the 32 columns of a block that a lane has for one of its two rows, and is set if the best of them
  // passes. A lane has a bit for each layer, block of the stage and row, from the top bit down.
  static constexpr unsigned kLayerFlags = 2 * kStageSlabs;
  static constexpr unsigned kLineFlags = kBlockColumns / kLanes;
  // So many in a warp's stage are a reason to ask for the thresholds again.
  static constexpr unsigned kDenseFlags = 64;
  // Warps that flush together hold each other up once.
  static constexpr RowNumber kFlushColumns = 4096;

  template <class Visitor>
  EVERYPAIR_DEVICE void run(Visitor& visitor, Shared& shared, const Area& area) const {
    const Filter<Visitor> filter{
        visitor, {.depth = kDepth, .factor = 1, .fraction_bits = 0}, area, shared.lines[warp()]};
    if (__syncthreads_or(open_rows(filter, shared, area.first_column)) == 0) return;

    DoubleBuffer<NarrowSlab, kWarps> columns(shared.stages, input + area.first_column / kBlockColumns * kSteps);
    RowNumber left = area.first_column;
    for (int blocks = static_cast<int>(area.blocks()); blocks > 0; blocks -= kStageBlocks) {
      const NarrowSlab* stage = columns.next(blocks > kStageBlocks);
      const unsigned flags = take_stage(filter, shared, stage, min(blocks, kStageBlocks), left);
      const RowNumber next = left + kStageBlocks * kBlockColumns;
      if constexpr (Gathers<Visitor>) {
        const unsigned count = __reduce_add_sync(kAllLanes, __popc(flags));
        const Recount<Visitor> recount{filter, shared, queries + area.top() / kBlockColumns * kSteps, stage, left};
        const unsigned whole = count >= kLineFlags ? recount.take_whole_lines(flags) : 0;
        if (count > 0) recount.take(flags ^ whole);
        if (count >= kDenseFlags && blocks > kStageBlocks) open_rows(filter, shared, next);
        if ((next - area.first_column) % kFlushColumns == 0) visitor.flush();
      }
      left = next;
    }
  }

  // The warp's own rows. Says whether a pair can pass in those of this lane.
  template <class Visitor>
  EVERYPAIR_DEVICE static bool open_rows(const Filter<Visitor>& filter, Shared& shared, RowNumber column) {
    bool open = false;
    __syncwarp();
    for (int layer = lane() / kWarpRows * kLayerRows; layer < kNarrowRows; layer += 2 * kLayerRows) {
      const int row = layer + warp() * kWarpRows + lane() % kWarpRows;
      shared.rows[row] = filter.open(filter.area.top() + row, column, 0);
      open |= !shared.rows[row].test.shut();
    }
    __syncwarp();
    return open;
  }

  template <class Visitor>
  EVERYPAIR_DEVICE unsigned take_stage(const Filter<Visitor>& filter, Shared& shared, const NarrowSlab* stage,
                                       int blocks, RowNumber left) const {
    const Area& area = filter.area;
    unsigned flags = 0;
    RowNumber layer = 0;
    for (; area.top() + layer < area.end_row; layer += kLayerRows) {
      const RowNumber row = layer + warp() * kWarpRows;
      const RowNumber top = area.top() + row;
      const NarrowSlab* own = queries + min(top, area.end_row - 1) / kBlockColumns * kSteps;
      Fragment fragments[kSteps];
      for (int step = 0; step < kSteps; ++step) fragments[step] = load_fragment(own[step], top);
      if constexpr (Gathers<Visitor>) {
        flags = flags << kLayerFlags | find_flags(fragments, stage, blocks, shared.rows + row);
      } else {
#pragma unroll 1
        for (int block = 0; block < blocks; ++block) {
          Products products;
          multiply(products, fragments, stage, block * kSteps, false);
          filter.apply(products, NoTerms{}, shared.rows + row, top, left + block * kBlockColumns);
        }
      }
    }
    return flags << (kNarrowRows - layer) / kLayerRows * kLayerFlags;
  }

  // Of one layer. The sign of a difference is the cheapest test to keep.
  EVERYPAIR_DEVICE static unsigned find_flags(const Fragment (&fragments)[kSteps], const NarrowSlab* stage, int blocks,
                                              const RowState* rows) {
    const int least[2] = {rows[quad()].test.least, rows[quad() + 8].test.least};
    unsigned cleared = ~0U;
#pragma unroll
    for (int block = 0; block < kStageBlocks; ++block) {
      if (block > 0 && block == blocks) break;
      Products products;
      multiply(products, fragments, stage, block * kSteps, false);
      const int2 best = best_values(products, NoTerms{}, ProductTest{}, ProductTest{});
      cleared = __funnelshift_l(best.y - least[1], __funnelshift_l(best.x - least[0], cleared, 1), 1);
    }
    return ~cleared << (kLayerFlags - 2 * blocks);
  }

  // Finds the hits among a stage's flagged columns by counting their bits anew. Rows count from the area's top, and
  // columns from the stage's left.
  template <class Visitor>
  struct Recount {
    static constexpr int kAtOnce = 2;

    const Filter<Visitor>& filter;
    const Shared& shared;
    const NarrowSlab* own;  // the block of the area's top
    const NarrowSlab* stage;
    RowNumber left;

    // In a round each lane brings a flag. The warp tests one flag's columns after another's, a column to a lane, which
    // is all that is done for each; the rest is done by all lanes at once.
    EVERYPAIR_DEVICE void take(unsigned flags) const {
      for (unsigned lanes = 0; (lanes = __ballot_sync(kAllLanes, flags != 0)) != 0;) {
        const unsigned flag = pop(flags);
        const unsigned row = row_of(flag);
        const unsigned column = block_of(flag) + 2 * place_in_quad();
        const unsigned offsets = row_offset(row) << 16 | offset_of(column);
        const int most = kDepth - shared.rows[row].test.least;
        unsigned hits = 0;
        do {
          int from[kAtOnce];
          unsigned passing[kAtOnce];
#pragma unroll
          for (int n = 0; n < kAtOnce; ++n) {
            from[n] = n > 0 && lanes == 0 ? from[0] : 31 - __clz(static_cast<int>(lanes));
            lanes &= ~(1U << from[n]);
            const unsigned theirs = __shfl_sync(kAllLanes, offsets, from[n]);
            passing[n] = distance_at(theirs >> 16, (theirs & 0xFFFF) + spread(lane()) * sizeof(uint4)) <=
                         __shfl_sync(kAllLanes, most, from[n]);
          }
#pragma unroll
          for (int n = 0; n < kAtOnce; ++n) {
            const unsigned found = __ballot_sync(kAllLanes, passing[n]);
            if (lane() == from[n]) hits = found;
          }
        } while (lanes != 0);
        do {
          const bool live = hits != 0;
          offer(row, column + spread(31 - pop(hits)), live);
        } while (__any_sync(kAllLanes, hits != 0) != 0);
      }
    }

    // Where a whole quad flags a row, hits are likely to be dense, and visitors do best with adjacent columns.
    // Returns those flags.
    EVERYPAIR_DEVICE unsigned take_whole_lines(unsigned flags) const {
      flags &= __shfl_xor_sync(kAllLanes, flags, 1);
      flags &= __shfl_xor_sync(kAllLanes, flags, 2);
      for (unsigned quads = quads_with(flags != 0); quads != 0; quads &= quads - 1) {
        const int from = __ffs(static_cast<int>(quads)) - 1;
        for (unsigned theirs = __shfl_sync(kAllLanes, flags, from); theirs != 0;) {
          const unsigned flag = pop(theirs);
          const unsigned row = __shfl_sync(kAllLanes, row_of(flag), from);
#pragma unroll 1
          for (int slice = 0; slice < kBlockColumns; slice += kLanes) offer(row, block_of(flag) + slice + lane(), true);
        }
      }
      return flags;
    }

    EVERYPAIR_DEVICE void offer(unsigned row, unsigned column, bool live) const {
      const int distance = distance_at(row_offset(row), offset_of(column));
      const RowNumber i = filter.area.top() + row;
      live &= (kDepth - distance >= shared.rows[row].test.least) & filter.area.has_column(i, left + column);
      filter.visitor.offer(i, left + column, {static_cast<std::uint32_t>(distance), 0}, live);
    }

    EVERYPAIR_DEVICE int distance_at(unsigned row_bytes, unsigned column_bytes) const {
      const auto* row = reinterpret_cast<const uint4*>(reinterpret_cast<const char*>(own) + row_bytes);
      const auto* column = reinterpret_cast<const uint4*>(reinterpret_cast<const char*>(stage) + column_bytes);
      int distance = 0;
#pragma unroll
      for (int half = 0; half < kSteps; ++half) {
        const uint4 a = __ldg(row + half * kBlockColumns);
        const uint4 b = column[half * kBlockColumns];
        distance += __popc(a.x ^ b.x) + __popc(a.y ^ b.y) + __popc(a.z ^ b.z) + __popc(a.w ^ b.w);
      }
      return distance;
    }

    // Clears the top bit that is set, and counts its place from the top. Without one it gives the first place.
    EVERYPAIR_DEVICE static unsigned pop(unsigned& bits) {
      const unsigned place = __clz(static_cast<int>(bits)) % 32U;
      bits &= 0x7FFFFFFFU >> place;
      return place;
    }

    EVERYPAIR_DEVICE static unsigned row_of(unsigned flag) {
      return flag / kLayerFlags * kLayerRows + warp() * kWarpRows + flag % 2 * 8 + quad();
    }
    EVERYPAIR_DEVICE static unsigned block_of(unsigned flag) { return flag % kLayerFlags / 2 * kBlockColumns; }

    // How far a flag's n-th column lies from its first.
    EVERYPAIR_DEVICE static unsigned spread(unsigned n) { return n / 2 * 8 + n % 2; }

    // In bytes, from a block's start to the first bits of the n-th row from there on.
    EVERYPAIR_DEVICE static unsigned offset_of(unsigned n) {
      return n / kBlockColumns * kSteps * sizeof(NarrowSlab) + n % kBlockColumns * sizeof(uint4);
    }
    EVERYPAIR_DEVICE unsigned row_offset(unsigned row) const {
      return offset_of(filter.area.top() % kBlockColumns + row);
    }
  };
};

}  // namespace everypair::detail::tensor
