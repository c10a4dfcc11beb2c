// What each kind of work but the search for neighbours does with its pairs.
#pragma once
#include "everypair/kernels/bits/cuda/gather.hpp"

namespace everypair::detail::tensor {

struct AppendHits {
  BitPairs pairs;
  PairKey bound;
  HitBuffer buffer;

  EVERYPAIR_DEVICE Threshold threshold(RowNumber i, RowNumber column) const {
    if (buffer.overflowed()) return kNothingPasses;
    return static_cast<Threshold>(bound.score) - (PairKey{bound.score, i, column} < bound ? 0 : 1);
  }

  EVERYPAIR_DEVICE bool take(Hit hit, bool live) const {
    live = live && PairKey{pairs.scale.score(hit.overlap), hit.i, hit.j} < bound && pairs.has_sites(hit.i, hit.j);
    const unsigned lanes = __ballot_sync(kAllLanes, live);
    unsigned long long first = 0;
    if (lane() == 0 && lanes != 0)
      first = atomicAdd(reinterpret_cast<unsigned long long*>(buffer.count), __popc(lanes));
    first = __shfl_sync(kAllLanes, first, 0);
    const std::uint64_t place = first + lanes_before(lanes);
    if (live && place < buffer.capacity) buffer.hits[place] = hit;
    return first <= buffer.capacity;
  }
};

struct CountHits {
  BitPairs pairs;
  std::uint32_t* counts;

  EVERYPAIR_DEVICE Threshold threshold(RowNumber /*i*/, RowNumber /*column*/) const { return pairs.max_score; }

  EVERYPAIR_DEVICE bool take(Hit hit, bool live) const {
    live = live && passes_limit(pairs, hit);
    const unsigned same = __match_any_sync(kAllLanes, live ? hit.i : ~RowNumber{0});
    if (live && lanes_before(same) == 0) atomicAdd(counts + hit.i, __popc(same));
    if (live && pairs.one_set) atomicAdd(counts + hit.j, 1);
    return true;
  }
};

struct UniteHits {
  BitPairs pairs;
  Forest forest;

  EVERYPAIR_DEVICE Threshold threshold(RowNumber /*i*/, RowNumber /*column*/) const { return pairs.max_score; }

  // Rows that ever had the same parent are united, so a stale reading from the first-level cache will do.
  EVERYPAIR_DEVICE bool take(Hit hit, bool live) const {
    live = live && __ldca(forest.parents + hit.i) != __ldca(forest.parents + hit.j);
    if (live && passes_limit(pairs, hit)) forest.unite(hit.i, hit.j);
    return true;
  }
};

class StoreDistances {
 public:
  struct Work {
    Patch patch;
    DenseDistances out;
  };

  template <int kWarps>
  struct Shared {};

  template <int kWarps>
  EVERYPAIR_DEVICE StoreDistances(const Work& work, Shared<kWarps>& /*shared*/, const Area& /*area*/) : work_(work) {}

  EVERYPAIR_DEVICE Threshold threshold(RowNumber /*i*/, RowNumber /*column*/) const { return kAllPass; }

  EVERYPAIR_DEVICE void offer(RowNumber i, RowNumber j, Overlap overlap, bool live) const {
    const std::int64_t place = work_.patch.pairs_before(i) - work_.patch.first_column_of(i) + j;
    const DenseDistances& out = work_.out;
    if (live && out.bytes == 1) static_cast<std::uint8_t*>(out.values)[place] = overlap.distance;
    if (live && out.bytes == 2) static_cast<std::uint16_t*>(out.values)[place] = overlap.distance;
    if (live && out.bytes == 4) static_cast<std::uint32_t*>(out.values)[place] = overlap.distance;
  }

  EVERYPAIR_DEVICE void finish() const {}

 private:
  const Work& work_;
};

// The bins from `first` on that a team counts in shared memory, where lanes that raise one counter do not conflict.
struct BinWindow {
  static constexpr unsigned kBins = 1024;  // a power of two

  HistogramBins bins;
  std::uint32_t first;
};

struct DistanceBin {
  static constexpr bool kCheap = true;

  EVERYPAIR_DEVICE static std::uint32_t of(Overlap overlap, std::uint32_t /*bins*/) { return overlap.distance; }
};

// As tanimoto_bin, for up to kMostBins. The estimate in floats is at most one too low, and the remainder shows when.
struct SimilarityBin {
  static constexpr bool kCheap = false;
  static constexpr std::int64_t kMostBins = 1 << 20;

  EVERYPAIR_DEVICE static std::uint32_t of(Overlap overlap, std::uint32_t bins) {
    constexpr float kJustBelowOne = 1 - 0x1p-21F;
    const std::uint32_t either = max(overlap.distance + overlap.common, 1U);
    const float similarity = __fdividef(static_cast<float>(overlap.common), static_cast<float>(either));
    const auto estimate = static_cast<std::uint32_t>(similarity * (static_cast<float>(bins) * kJustBelowOne));
    return min(estimate + (overlap.common * bins - estimate * either >= either ? 1 : 0), bins - 1);
  }
};

// A team's area has fewer than 2^32 pairs.
template <class Bin>
class CountInBins {
 public:
  using Work = BinWindow;

  template <int kWarps>
  struct Shared {
    std::uint32_t counts[BinWindow::kBins + 1];
  };

  template <int kWarps>
  EVERYPAIR_DEVICE CountInBins(const BinWindow& window, Shared<kWarps>& shared, const Area& /*area*/)
      : window_(window), counts_(shared.counts), threads_(kWarps * kLanes) {
    for (unsigned bin = thread(); bin < BinWindow::kBins; bin += threads_) counts_[bin] = 0;
    __syncthreads();
  }

  EVERYPAIR_DEVICE Threshold threshold(RowNumber /*i*/, RowNumber /*column*/) const { return kAllPass; }

  // Pairs outside the window go to a spare counter. Where a bin is cheap to find again they wait for `retake`, so that
  // there is no branch.
  EVERYPAIR_DEVICE void take(Overlap overlap) {
    const std::uint32_t bin = Bin::of(overlap, window_.bins.bins);
    const std::uint32_t place = min(bin - window_.first, BinWindow::kBins);
    atomicAdd(counts_ + place, 1);
    if constexpr (Bin::kCheap) {
      places_ |= place;
    } else if (place == BinWindow::kBins) {
      add_to_result(bin, 1);
    }
  }

  EVERYPAIR_DEVICE bool missed() {
    const bool some = Bin::kCheap && places_ >= BinWindow::kBins;
    places_ = 0;
    return some;
  }

  EVERYPAIR_DEVICE void retake(Overlap overlap) const {
    const std::uint32_t bin = Bin::of(overlap, window_.bins.bins);
    if (bin - window_.first >= BinWindow::kBins) add_to_result(bin, 1);
  }

  EVERYPAIR_DEVICE void offer(RowNumber /*i*/, RowNumber /*j*/, Overlap overlap, bool live) {
    if (live) take(overlap);
    if (missed()) retake(overlap);
  }

  EVERYPAIR_DEVICE void finish() const {
    __syncthreads();
    for (unsigned bin = thread(); bin < BinWindow::kBins; bin += threads_) {
      if (counts_[bin] != 0) add_to_result(window_.first + bin, counts_[bin]);
    }
  }

 private:
  EVERYPAIR_DEVICE void add_to_result(std::uint32_t bin, std::uint32_t count) const {
    atomicAdd(reinterpret_cast<unsigned long long*>(window_.bins.counts + bin), count);
  }

  const BinWindow& window_;
  std::uint32_t* counts_;
  int threads_;
  std::uint32_t places_ = 0;  // the bits of all that were taken
};

}  // namespace everypair::detail::tensor
