// The two loops that take a team through its area on packed slabs. Columns stream through shared memory; rows come from
// the first-level cache. Kokkos gives a team 48 KiB, which sets the size of a stage.
#pragma once
#include "everypair/kernels/bits/cuda/sieve.hpp"

#ifdef EVERYPAIR_HOPPER
#include "everypair/kernels/bits/cuda/product_hopper.hpp"
#else
#include "everypair/kernels/bits/cuda/product_ampere.hpp"
#endif

namespace everypair::detail::tensor {

// Hands a team one stage of slabs after another, and meanwhile copies the next.
template <class Slab, int kWarps>
class Feed {
 public:
  using Stages = Slab[2][kStageSlabs];

  EVERYPAIR_DEVICE Feed(Stages& stages, const Slab* first) : stages_(stages), source_(first) { fetch(); }

  // For the whole team, which is then done with the stage before.
  EVERYPAIR_DEVICE const Slab* next(bool more) {
    asm volatile("cp.async.wait_all;" ::: "memory");
    publish_slabs();
    __syncthreads();
    const Slab* stage = stages_[filling_];
    filling_ ^= 1;
    if (more) fetch();
    return stage;
  }

 private:
  static constexpr int kPieces = kStageSlabs * sizeof(Slab) / sizeof(uint4);

  EVERYPAIR_DEVICE void fetch() {
    const uint4* from = reinterpret_cast<const uint4*>(source_) + thread();
    const auto to = static_cast<unsigned>(__cvta_generic_to_shared(stages_[filling_]) + thread() * sizeof(uint4));
#pragma unroll
    for (int piece = 0; piece < kPieces; piece += kWarps * kLanes) {
      if (piece + kWarps * kLanes > kPieces && piece + thread() >= kPieces) break;
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + piece * 16), "l"(from + piece) : "memory");
    }
    source_ += kStageSlabs;
  }

  Stages& stages_;
  const Slab* source_;
  int filling_ = 0;
};

// Hamming distances on up to 128 bits, where every step ends in a test. Bound by the tensor cores' time plus that of
// the test, one three-way maximum for two products: the two do not overlap. A team is as small as Hopper allows, so
// that a hit holds up few warps, and takes several layers of rows through each stage, to spare the second-level cache.
struct NarrowCore {
  static constexpr int kWarps = 4;
  static constexpr int kLayerRows = kWarps * kWarpRows;
  static constexpr int kLayers = 4;
  static constexpr Measure kMeasure{.depth = kStepBits / 2, .factor = 1, .fraction_bits = 0};

  struct Shared {
    alignas(128) Feed<NarrowSlab, kWarps>::Stages stages;
    RowState rows[kLayers * kLayerRows];
    Line lines[kWarps];
  };

  const NarrowSlab* queries;
  const NarrowSlab* input;

  template <class Visitor>
  EVERYPAIR_DEVICE void run(Visitor& visitor, Shared& shared, const Area& area) const {
    constexpr Measure measure = kMeasure;
    const Sieve<Visitor> sieve{visitor, measure, area, shared.lines[warp()]};
    bool open = false;
    for (unsigned row = thread(); row < kLayers * kLayerRows; row += kWarps * kLanes) {
      shared.rows[row] = sieve.open(area.top() + row, 0);
      open |= !shared.rows[row].gate.shut();
    }
    if (__syncthreads_or(open) == 0) return;

    Feed<NarrowSlab, kWarps> feed(shared.stages, input + area.first_column / kBlockColumns);
    constexpr RowNumber kStageColumns = kStageSlabs * kBlockColumns;
    for (RowNumber left = area.first_column; left < area.end_column; left += kStageColumns) {
      const NarrowSlab* stage = feed.next(left + kStageColumns < area.end_column);
      const RowNumber right = min(left + kStageColumns, area.end_column);
      for (RowNumber layer = area.top(); layer < area.end_row; layer += kLayerRows) {
        const RowNumber top = layer + warp() * kWarpRows;
        const Fragment fragment = load_fragment(queries[min(top, area.end_row - 1) / kBlockColumns], top);
        const NarrowSlab* slab = stage;
#pragma unroll 1
        for (RowNumber column = left; column < right; column += kBlockColumns, ++slab) {
          Products products{};
          multiply(products, fragment, slab->words, false);
          sieve.sift(products, NoTerms{}, shared.rows + (top - area.top()), top, column);
        }
      }
    }
  }
};

// Every metric and width. Bound by the second-level cache, from which a team reads a slab for each 128 rows' step.
struct WideCore {
  static constexpr int kWarps = 8;
  static constexpr int kRows = kWarps * kWarpRows;

  struct Shared {
    alignas(128) Feed<WideSlab, kWarps>::Stages stages;
    RowState rows[kRows];
    Line lines[kWarps];
  };

  const WideSlab* queries;
  const WideSlab* input;
  Measure measure;
  int steps;
  int known_steps;

  template <class Visitor>
  EVERYPAIR_DEVICE void run(Visitor& visitor, Shared& shared, const Area& area) const {
    const Sieve<Visitor> sieve{visitor, measure, area, shared.lines[warp()]};
    const RowNumber top = area.top() + warp() * kWarpRows;
    const WideSlab* own = queries + std::int64_t{min(top, area.end_row - 1) / kBlockColumns} * steps;
    RowState* rows = shared.rows + warp() * kWarpRows;
    bool open = false;
    if (lane() < kWarpRows) {
      const int weight = measure.depth - own[steps - 1].terms[top % kBlockColumns + lane()];
      rows[lane()] = sieve.open(top + lane(), measure.factor == 2 ? weight : 0);
      open = !rows[lane()].gate.shut();
    }
    if (__syncthreads_or(open) == 0) return;

    Feed<WideSlab, kWarps> feed(shared.stages, input + std::int64_t{area.first_column / kBlockColumns} * steps);
    const WideSlab* slab = nullptr;
    const unsigned slabs = area.blocks() * steps;
    unsigned done = 0;
    Fragment ahead = load_fragment(own[0], top);
    Products products{};
    for (RowNumber column = area.first_column; column < area.end_column; column += kBlockColumns) {
#pragma unroll 1
      for (int step = 0; step < steps; ++step, ++done) {
        slab = done % kStageSlabs == 0 ? feed.next(done + kStageSlabs < slabs) : slab + 1;
        Fragment fragment = ahead;
        for (std::uint32_t& word : fragment.words) word ^= step < known_steps ? ~0U : 0U;
        ahead = load_fragment(own[step + 1 < steps ? step + 1 : 0], top);
        multiply(products, fragment, slab->words, step > 0);
      }
      sieve.sift(products, Terms{slab->terms}, rows, top, column);
    }
  }
};

}  // namespace everypair::detail::tensor
