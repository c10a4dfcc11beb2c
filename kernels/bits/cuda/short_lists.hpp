// Up to 32 neighbours a row. One warp meets all of a row's columns and holds its list a key to a lane, so there are no
// locks or buffers, and the row's limit falls with every hit. A pair is thus met from both sides: testing a product
// against its column's limit too would cost as much as the second product, unless rows are very wide.
#pragma once
#include "everypair/kernels/bits/cuda/sieve.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail::tensor {

// For keys below `bound` in this column or later ones. Ties pass only while they can win by their row number.
EVERYPAIR_DEVICE Limit limit_below(NeighbourKey bound, RowNumber column, ScoreScale scale, Score max_score) {
  const auto score = static_cast<Limit>(scale.score_of(bound));
  return min(score - (scale.row_of(bound) <= column ? 1 : 0), static_cast<Limit>(max_score));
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

struct ShortLists {
  BitPairs pairs;
  NeighbourLists lists;
};

// A hit holds up four warps for as long as its instructions take one after another. Hamming distances need fewer: their
// gate is the whole test.
template <bool kHamming>
class InsertNeighbours {
 public:
  using Work = ShortLists;

  template <int kWarps>
  struct Shared {};

  template <int kWarps>
  EVERYPAIR_DEVICE InsertNeighbours(const Work& work, Shared<kWarps>& /*shared*/)
      : pairs_(work.pairs), lists_(work.lists) {}

  EVERYPAIR_DEVICE Limit limit(RowNumber i, RowNumber column) const {
    return limit_below(*list(i), column, scale(), pairs_.max_score);
  }

  EVERYPAIR_DEVICE void expect(RowNumber i) { held_ = holds_key() ? list(i)[lane()] : 0; }

  EVERYPAIR_DEVICE Limit offer(RowNumber i, RowNumber j, Overlap overlap, bool live) {
    const NeighbourKey key = live ? key_of(i, j, overlap) : kNoNeighbour;
    NeighbourKey worst = __shfl_sync(kAllLanes, held_, 0);
    // From the last column back, so that columns which come ever nearer cost no more than k insertions.
    for (unsigned better = __ballot_sync(kAllLanes, key < worst); better != 0;) {
      const int from = 31 - __clz(static_cast<int>(better));
      const NeighbourKey entering = __shfl_sync(kAllLanes, key, from);
      const NeighbourKey next = __shfl_down_sync(kAllLanes, held_, 1);
      held_ = max(lane() + 1 < kLanes ? next : 0, min(held_, entering));
      worst = __shfl_sync(kAllLanes, held_, 0);
      better ^= 1U << from;
      if (better != 0) better &= __ballot_sync(kAllLanes, key < worst);
    }
    if (holds_key()) list(i)[lane()] = held_;
    return limit_below(worst, j - lane() + kLanes, scale(), pairs_.max_score);
  }

  EVERYPAIR_DEVICE void finish() const {}

 private:
  EVERYPAIR_DEVICE ScoreScale scale() const { return kHamming ? ScoreScale() : pairs_.scale; }
  EVERYPAIR_DEVICE bool holds_key() const { return lane() < static_cast<int>(lists_.k); }
  EVERYPAIR_DEVICE NeighbourKey* list(RowNumber i) const {
    return lists_.keys + std::uint64_t{i} * static_cast<unsigned>(lists_.k);
  }

  EVERYPAIR_DEVICE NeighbourKey key_of(RowNumber i, RowNumber j, Overlap overlap) const {
    const Score score = scale().score(overlap);
    return kHamming || (score <= pairs_.max_score && pairs_.has_sites(i, j)) ? scale().key(score, j) : kNoNeighbour;
  }

  const BitPairs& pairs_;
  const NeighbourLists& lists_;
  NeighbourKey held_ = 0;
};

}  // namespace everypair::detail::tensor
