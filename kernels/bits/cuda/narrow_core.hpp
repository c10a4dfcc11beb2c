// Hamming distances on up to 256 bits, where every step or two end in a test. Bound by the tensor cores' time plus that
// of the test, one three-way maximum for two products: the two hardly overlap.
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

  template <class Visitor>
  EVERYPAIR_DEVICE void run(Visitor& visitor, Shared& shared, const Area& area) const {
    const Sieve<Visitor> sieve{visitor, measure(), area, shared.lines[warp()]};
    if (open_rows(sieve, shared)) sift_blocks(sieve, shared);
  }

  EVERYPAIR_DEVICE static Measure measure() {
    return {.depth = kSteps * kStepBits / 2, .factor = 1, .fraction_bits = 0};
  }

  // Says whether any pair can pass.
  template <class Visitor>
  EVERYPAIR_DEVICE static bool open_rows(const Sieve<Visitor>& sieve, Shared& shared) {
    bool open = false;
    for (unsigned row = thread(); row < kNarrowRows; row += kWarps * kLanes) {
      shared.rows[row] = sieve.open(sieve.area.top() + row, 0);
      open |= !shared.rows[row].gate.shut();
    }
    return __syncthreads_or(open) != 0;
  }

  template <class Visitor>
  EVERYPAIR_DEVICE void sift_blocks(const Sieve<Visitor>& sieve, Shared& shared) const {
    each_block(shared, sieve.area, [&](const Products& products, RowNumber row, RowNumber left) {
      sieve.sift(products, NoTerms{}, shared.rows + row, sieve.area.top() + row, left);
    });
  }

  // `use` gets a warp's products, its first row counted from the area's top, and the block's first column.
  template <class Use>
  EVERYPAIR_DEVICE void each_block(Shared& shared, const Area& area, const Use& use) const {
    constexpr int kStageBlocks = kStageSlabs / kSteps;
    Feed<NarrowSlab, kWarps> feed(shared.stages, input + area.first_column / kBlockColumns * kSteps);
    RowNumber left = area.first_column;
    for (int blocks = static_cast<int>(area.blocks()); blocks > 0; blocks -= kStageBlocks) {
      const NarrowSlab* stage = feed.next(blocks > kStageBlocks);
      const int in_stage = min(blocks, kStageBlocks);
      for (RowNumber layer = 0; area.top() + layer < area.end_row; layer += kLayerRows) {
        const RowNumber row = layer + warp() * kWarpRows;
        const RowNumber top = area.top() + row;
        const NarrowSlab* own = queries + min(top, area.end_row - 1) / kBlockColumns * kSteps;
        Fragment fragments[kSteps];
        for (int step = 0; step < kSteps; ++step) fragments[step] = load_fragment(own[step], top);
#pragma unroll 1
        for (int block = 0; block < in_stage; ++block) {
          Products products;
          multiply(products, fragments, stage + block * kSteps, false);
          use(products, row, left + block * kBlockColumns);
        }
      }
      left += kStageBlocks * kBlockColumns;
    }
  }
};

// For the search for neighbours, in which most hits would come while the limits are still loose. A first pass over some
// of the columns, with no hits, keeps a row's best product in each of 32 groups; the k-th best of those is a limit.
template <int kSteps>
struct SeededNarrowCore {
  using Core = NarrowCore<kSteps>;

  static constexpr int kWarps = Core::kWarps;
  static constexpr int kGroups = 32;
  static constexpr RowNumber kSampleShare = 24;

  struct Shared {
    typename Core::Shared core;
    std::uint8_t bests[kNarrowRows][kGroups];
  };

  Core core;
  int k;

  template <class Visitor>
  EVERYPAIR_DEVICE void run(Visitor& visitor, Shared& shared, const Area& area) const {
    const Sieve<Visitor> sieve{visitor, Core::measure(), area, shared.core.lines[warp()]};
    if (!Core::open_rows(sieve, shared.core)) return;
    constexpr RowNumber kRound = kGroups / 4 * kBlockColumns;
    Area sample = area;
    sample.end_column = area.first_column + area.columns() / kSampleShare / kRound * kRound;
    if (!sample.empty()) seed(shared, sample);
    core.sift_blocks(sieve, shared.core);
  }

  EVERYPAIR_DEVICE void seed(Shared& shared, const Area& sample) const {
    for (unsigned row = thread(); row < kNarrowRows; row += kWarps * kLanes) {
      for (std::uint8_t& best : shared.bests[row]) best = 0;
    }
    core.each_block(shared.core, sample, [&](const Products& products, RowNumber row, RowNumber left) {
      const int2 best = best_values(products, NoTerms{}, Gate{}, Gate{});
      std::uint8_t* upper = &shared.bests[row + quad()][left / kBlockColumns * 4 % kGroups + place_in_quad()];
      std::uint8_t* lower = upper + 8 * kGroups;
      *upper = max(*upper, min(best.x, UINT8_MAX));
      *lower = max(*lower, min(best.y, UINT8_MAX));
    });
    __syncthreads();
    // One group's best may be the row itself.
    const int groups = k + (sample.pairing == Pairing::others ? 1 : 0);
    for (unsigned row = thread(); row < kNarrowRows; row += kWarps * kLanes) {
      int& least = shared.core.rows[row].gate.least;
      least = max(least, reached_by(groups, shared.bests[row]));
    }
  }

  // The highest value that so many groups reach.
  EVERYPAIR_DEVICE static int reached_by(int groups, const std::uint8_t (&bests)[kGroups]) {
    int value = 0;
#pragma unroll 1
    for (int bit = 128; bit > 0; bit /= 2) {
      int count = 0;
      for (const int best : bests) count += best >= (value | bit) ? 1 : 0;
      if (count >= groups) value |= bit;
    }
    return value;
  }
};

}  // namespace everypair::detail::tensor
