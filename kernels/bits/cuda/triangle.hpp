// Meets each pair once in the search for neighbours. Testing a product against its column's threshold too would cost as
// much as a second product. So the rows are put in order of their thresholds, the loosest first: the threshold of
// a share's first column then holds for all its columns, and a row takes the looser of that and its own.
#pragma once
#include "everypair/kernels/bits/cuda/sampling.hpp"

namespace everypair::detail::tensor {

// A row's number, and above it 0 if the row is left out, or else 1 + the coarse score of its threshold.
using SortKey = std::uint64_t;
inline constexpr int kSortKeyRowBits = 32;

struct MakeSortKeys {
  CandidateBuffers buffers;
  Score max_score;
  CoarseScores coarse_scores;
  SortKey* order;

  __device__ void operator()(std::int64_t slot) const {
    const RowSearch search = buffers.searches[slot];
    const Score most = min(buffers.form.score_of(search.threshold), max_score);
    const SortKey level = search.offered >= RowSearch::kLeftOut ? 0 : coarse_scores.coarse(most) + 1;
    order[slot] = level << kSortKeyRowBits | (buffers.first_row + slot);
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

struct SortedSide {
  SortedRows sorted;
  const uint4* slabs;
  CandidateBuffers buffers;

  EVERYPAIR_DEVICE std::uint32_t level_from(RowNumber place) const {
    return place < sorted.count ? static_cast<std::uint32_t>(sorted.order[place] >> kSortKeyRowBits) : 0;
  }
};

struct CollectForBoth {
  BitPairs pairs;
  CoarseScores coarse_scores;
  SortedSide sides[2];  // the rows and the columns, which on the diagonal are the same

  EVERYPAIR_DEVICE Threshold threshold(RowNumber place, RowNumber column) const {
    const std::uint32_t level = max(sides[0].level_from(place), sides[1].level_from(column));
    return level == 0 ? kNothingPasses : static_cast<Threshold>(min(coarse_scores.score(level - 1), pairs.max_score));
  }

  // Each step is taken for both rows, so that the two wait for memory together.
  EVERYPAIR_DEVICE bool take(Candidate found, bool live) const {
    const RowNumber rows[2] = {static_cast<RowNumber>(sides[0].sorted.order[found.i]),
                               static_cast<RowNumber>(sides[1].sorted.order[found.j])};
    RowSearch* const searches[2] = {&sides[0].buffers.search_of(rows[0]), &sides[1].buffers.search_of(rows[1])};
    const NeighbourKey thresholds[2] = {searches[0]->threshold, searches[1]->threshold};
    const Score score = pairs.score(rows[0], found.overlap);
    live = live && score <= pairs.max_score && pairs.admits(rows[0], rows[1]);
    const PackedKeys form = sides[0].buffers.form;
    const NeighbourKey keys[2] = {form.key(score, rows[1]), form.key(score, rows[0])};
    const bool wanted[2] = {live && keys[0] < thresholds[0], live && keys[1] < thresholds[1]};
    std::uint32_t places[2] = {};
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      if (wanted[side]) places[side] = atomicAdd(&searches[side]->offered, 1);
    }
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const CandidateBuffers& buffers = sides[side].buffers;
      if (wanted[side]) buffers.put(rows[side] - buffers.first_row, places[side], keys[side]);
    }
    return true;
  }
};

}  // namespace everypair::detail::tensor
