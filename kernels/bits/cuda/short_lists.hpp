// Up to 32 neighbours a row. One warp meets all of a row's columns and holds its list a key to a lane, so there are no
// locks or buffers, and the row's limit falls with every hit. A pair is thus met from both sides: testing a product
// against its column's limit too would cost as much as the second product, unless rows are very wide.
#pragma once
#include "everypair/kernels/bits/cuda/sieve.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail::tensor {

// For keys below `bound` in this column or later ones. Ties pass only while they can win by their row number.
EVERYPAIR_DEVICE Limit limit_below(const BitPairs& pairs, NeighbourKey bound, RowNumber column) {
  const auto score = static_cast<Limit>(pairs.scale.score_of(bound));
  return min(score - (pairs.scale.row_of(bound) <= column ? 1 : 0), static_cast<Limit>(pairs.max_score));
}

// Lists that the fold has touched are heaps, not always in falling order.
struct SortShortList {
  NeighbourLists lists;

  __device__ void operator()(std::int64_t row) const {
    NeighbourKey* keys = lists.keys + row * lists.k;
    for (int next = 1; next < lists.k; ++next) {
      const NeighbourKey key = keys[next];
      int place = next;
      for (; place > 0 && keys[place - 1] < key; --place) keys[place] = keys[place - 1];
      if (place != next) keys[place] = key;
    }
  }
};

class InsertNeighbours {
 public:
  struct Work {
    BitPairs pairs;
    NeighbourLists lists;
  };

  template <int kWarps>
  struct Shared {};

  template <int kWarps>
  EVERYPAIR_DEVICE InsertNeighbours(const Work& work, Shared<kWarps>& /*shared*/)
      : pairs_(work.pairs), lists_(work.lists) {}

  EVERYPAIR_DEVICE Limit limit(RowNumber i, RowNumber column) const {
    return limit_below(pairs_, lists_.keys[i * lists_.k], column);
  }

  EVERYPAIR_DEVICE Limit offer(RowNumber i, RowNumber j, Overlap overlap, bool live) const {
    const auto k = static_cast<unsigned>(lists_.k);
    NeighbourKey* place = lists_.keys + std::uint64_t{i} * k + lane();
    NeighbourKey held = static_cast<unsigned>(lane()) < k ? *place : 0;
    NeighbourKey key = kNoNeighbour;
    if (live) {
      const Score score = pairs_.scale.score(overlap);
      if (score <= pairs_.max_score && pairs_.has_sites(i, j)) key = pairs_.scale.key(score, j);
    }
    NeighbourKey worst = __shfl_sync(kAllLanes, held, 0);
    // From the last column back, so that columns which come ever nearer cost no more than k insertions.
    for (unsigned better = __ballot_sync(kAllLanes, key < worst); better != 0;) {
      const int from = 31 - __clz(static_cast<int>(better));
      const NeighbourKey entering = __shfl_sync(kAllLanes, key, from);
      const NeighbourKey next = __shfl_down_sync(kAllLanes, held, 1);
      held = max(lane() + 1 < kLanes ? next : 0, min(held, entering));
      worst = __shfl_sync(kAllLanes, held, 0);
      better = (better ^ 1U << from) & __ballot_sync(kAllLanes, key < worst);
    }
    if (static_cast<unsigned>(lane()) < k) *place = held;
    return limit_below(pairs_, worst, j - lane() + kLanes);
  }

  EVERYPAIR_DEVICE void finish() const {}

 private:
  const BitPairs& pairs_;
  const NeighbourLists& lists_;
};

}  // namespace everypair::detail::tensor
