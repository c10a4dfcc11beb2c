// Meets each pair once in the search for neighbours. Testing a product against its column's threshold too would cost as
// much as a second product. So the rows are put in order of their thresholds, the loosest first: above the diagonal, a
// pair that passes its column's threshold then passes its row's.
#pragma once
#include "everypair/kernels/bits/cuda/sampling.hpp"

namespace everypair::detail::tensor {

// A row's number, and above it 0 if the row is left out, or else 1 + the coarse score of its threshold.
using SortKey = std::uint64_t;
inline constexpr int kSortKeyRowBits = 32;

struct MakeSortKeys {
  PackedKeys form;
  Score max_score;
  CoarseScores coarse_scores;
  const RowSearch* searches;
  SortKey* order;

  __device__ void operator()(std::int64_t row) const {
    const RowSearch search = searches[row];
    const Score most = min(form.score_of(search.threshold), max_score);
    order[row] =
        SortKey{search.offered >= RowSearch::kLeftOut ? 0 : coarse_scores.coarse(most) + 1} << kSortKeyRowBits | row;
  }
};

// The row at each place of the sorted order; see Scanner::pack.
struct SortedRows {
  const SortKey* order;
  std::int64_t count;

  EVERYPAIR_DEVICE std::int64_t operator()(std::int64_t place) const {
    return place < count ? static_cast<RowNumber>(order[place]) : INT64_MAX;
  }
};

struct CollectForBoth {
  BitPairs pairs;
  CandidateBuffers buffers;
  CoarseScores coarse_scores;
  const SortKey* order;

  EVERYPAIR_DEVICE Threshold threshold(RowNumber place, RowNumber /*column*/) const {
    const auto level = static_cast<std::uint32_t>(order[place] >> kSortKeyRowBits);
    return level == 0 ? kNothingPasses : static_cast<Threshold>(min(coarse_scores.score(level - 1), pairs.max_score));
  }

  // Each step is taken for both rows, so that the two wait for memory together.
  EVERYPAIR_DEVICE bool take(Candidate found, bool live) const {
    const RowNumber rows[2] = {static_cast<RowNumber>(order[found.i]), static_cast<RowNumber>(order[found.j])};
    const NeighbourKey thresholds[2] = {buffers.searches[rows[0]].threshold, buffers.searches[rows[1]].threshold};
    const Score score = pairs.score(rows[0], found.overlap);
    live = live && score <= pairs.max_score && pairs.admits(rows[0], rows[1]);
    const NeighbourKey keys[2] = {buffers.form.key(score, rows[1]), buffers.form.key(score, rows[0])};
    const bool wanted[2] = {live && keys[0] < thresholds[0], live && keys[1] < thresholds[1]};
    std::uint32_t places[2] = {};
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      if (wanted[side]) places[side] = atomicAdd(&buffers.searches[rows[side]].offered, 1);
    }
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      if (wanted[side]) buffers.put(rows[side], places[side], keys[side]);
    }
    return true;
  }
};

}  // namespace everypair::detail::tensor
