// The visitor for work that needs its pairs one by one. A warp gathers those that pass the filter until each lane can
// take one, so that exact tests run in full warps and 32 pairs share one wait for an atomic operation.
#pragma once
#include "everypair/kernels/bits/cuda/filter.hpp"

namespace everypair::detail::tensor {

// A pair that has passed the filter, with its rows as the kernel numbers them.
struct alignas(16) Candidate {
  RowNumber i;
  RowNumber j;
  Overlap overlap;
};

// `Consumer` has threshold(i, column), and take(candidate, live), which a whole warp calls and which says whether it
// wants more. Once it does not, the candidates that are left are dropped. A lane that is not live has a copy of
// another's.
template <class Consumer>
class Gather {
 public:
  using Work = Consumer;

  template <int kWarps>
  struct Shared {
    Candidate candidates[kWarps][kLanes];
  };

  template <int kWarps>
  EVERYPAIR_DEVICE Gather(const Consumer& consumer, Shared<kWarps>& shared, const Area& /*area*/)
      : consumer_(consumer), candidates_(shared.candidates[warp()]) {}

  EVERYPAIR_DEVICE Threshold threshold(RowNumber i, RowNumber column) const { return consumer_.threshold(i, column); }

  EVERYPAIR_DEVICE void offer(RowNumber i, RowNumber j, Overlap overlap, bool live) {
    const unsigned lanes = __ballot_sync(kAllLanes, live);
    if (count_ + __popc(lanes) > kLanes) flush();
    if (live) candidates_[count_ + lanes_before(lanes)] = {i, j, overlap};
    count_ += __popc(lanes);
  }

  EVERYPAIR_DEVICE void flush() {
    if (count_ == 0) return;
    __syncwarp();
    if (wants_more_) wants_more_ = consumer_.take(candidates_[min(lane(), count_ - 1)], lane() < count_);
    count_ = 0;
    __syncwarp();
  }

  EVERYPAIR_DEVICE void finish() { flush(); }

 private:
  const Consumer& consumer_;
  Candidate* candidates_;
  int count_ = 0;
  bool wants_more_ = true;
};

// Adds the live lanes to their rows' counters, a row at a time, and gives each what its counter was before it.
EVERYPAIR_DEVICE std::uint32_t count_by_row(std::uint32_t* counter, RowNumber row, bool live) {
  const unsigned same = __match_any_sync(kAllLanes, live ? row : ~RowNumber{0});
  std::uint32_t first = 0;
  if (live && lanes_before(same) == 0) first = atomicAdd(counter, __popc(same));
  return __shfl_sync(kAllLanes, first, __ffs(static_cast<int>(same)) - 1) + lanes_before(same);
}

}  // namespace everypair::detail::tensor
