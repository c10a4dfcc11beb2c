// The visitor for work that needs its hits one by one. A warp gathers them until each lane can take one, so that exact
// tests run in full warps and 32 hits share one wait for an atomic operation.
#pragma once
#include "everypair/kernels/bits/cuda/filter.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail::tensor {

// `Taker` has threshold(i, column), and take(hit, live), which a whole warp calls and which says whether it wants more.
// Once it does not, the hits that are left are dropped.
template <class Taker>
class Gather {
 public:
  using Work = Taker;

  template <int kWarps>
  struct Shared {
    Hit hits[kWarps][kLanes];
  };

  template <int kWarps>
  EVERYPAIR_DEVICE Gather(const Taker& taker, Shared<kWarps>& shared, const Area& /*area*/)
      : taker_(taker), hits_(shared.hits[warp()]) {}

  EVERYPAIR_DEVICE Threshold threshold(RowNumber i, RowNumber column) const { return taker_.threshold(i, column); }

  EVERYPAIR_DEVICE void offer(RowNumber i, RowNumber j, Overlap overlap, bool live) {
    const unsigned lanes = __ballot_sync(kAllLanes, live);
    if (count_ + __popc(lanes) > kLanes) flush();
    if (live) hits_[count_ + lanes_before(lanes)] = {i, j, overlap};
    count_ += __popc(lanes);
  }

  EVERYPAIR_DEVICE void flush() {
    if (count_ == 0) return;
    __syncwarp();
    if (wants_more_) wants_more_ = taker_.take(hits_[min(lane(), count_ - 1)], lane() < count_);
    count_ = 0;
    __syncwarp();
  }

  EVERYPAIR_DEVICE void finish() { flush(); }

 private:
  const Taker& taker_;
  Hit* hits_;
  int count_ = 0;
  bool wants_more_ = true;
};

EVERYPAIR_DEVICE bool passes_limit(const BitPairs& pairs, const Hit& hit) {
  return pairs.scale.within(hit.overlap, pairs.max_score) && pairs.has_sites(hit.i, hit.j);
}

// Adds the live lanes to their rows' counters, a row at a time, and gives each what its counter was before it.
EVERYPAIR_DEVICE std::uint32_t count_by_row(std::uint32_t* counter, RowNumber row, bool live) {
  const unsigned same = __match_any_sync(kAllLanes, live ? row : ~RowNumber{0});
  std::uint32_t first = 0;
  if (live && lanes_before(same) == 0) first = atomicAdd(counter, __popc(same));
  return __shfl_sync(kAllLanes, first, __ffs(static_cast<int>(same)) - 1) + lanes_before(same);
}

}  // namespace everypair::detail::tensor
