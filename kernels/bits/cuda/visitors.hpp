// What each reducer but the packed lists of neighbours does with its pairs.
#pragma once
#include "everypair/kernels/bits/cuda/gather.hpp"
#include "everypair/kernels/reducers/reducer.hpp"

namespace everypair::detail::tensor {

// Hands a warp's candidates to any reducer that has thresholds. Where many lanes would meet at one address, an overload
// spares them that.
template <class Target>
struct Reduce {
  BitPairs pairs;
  Target reducer;

  EVERYPAIR_DEVICE Threshold threshold(RowNumber i, RowNumber column) const {
    return threshold_of(pairs, reducer, i, column);
  }

  EVERYPAIR_DEVICE bool take(Candidate found, bool live) const { return take(reducer, found, live); }

 private:
  template <class Other>
  EVERYPAIR_DEVICE bool take(const Other& other, Candidate found, bool live) const {
    if (live) offer(pairs, other, found.i, found.j, found.overlap);
    return true;
  }

  template <class Rule>
  EVERYPAIR_DEVICE bool take(const Collector<Rule>& buffer, Candidate found, bool live) const {
    const BitPair pair(pairs, found.i, found.j, found.overlap);
    live = live && buffer.rule.wants(pair) && pairs.passes(found.i, found.j, found.overlap);
    const unsigned lanes = __ballot_sync(kAllLanes, live);
    unsigned long long first = 0;
    if (lane() == 0 && lanes != 0)
      first = atomicAdd(reinterpret_cast<unsigned long long*>(buffer.count), __popc(lanes));
    first = __shfl_sync(kAllLanes, first, 0);
    const std::uint64_t place = first + lanes_before(lanes);
    if (live && place < buffer.capacity) buffer.entries[place] = buffer.rule.entry(pair);
    return first <= buffer.capacity;
  }

  EVERYPAIR_DEVICE bool take(const RowCounts& rows, Candidate found, bool live) const {
    live = live && pairs.passes(found.i, found.j, found.overlap);
    const unsigned same = __match_any_sync(kAllLanes, live ? found.i : ~RowNumber{0});
    if (live && lanes_before(same) == 0) atomicAdd(rows.counts + pairs.queries.number(found.i), __popc(same));
    if (live && pairs.one_set) atomicAdd(rows.counts + pairs.input.number(found.j), 1);
    return true;
  }

  // Rows that ever had the same parent are united, so a stale reading from the first-level cache will do.
  EVERYPAIR_DEVICE bool take(const Forest& forest, Candidate found, bool live) const {
    const BitPair pair(pairs, found.i, found.j, found.overlap);
    live = live && __ldca(forest.parents + pair.i) != __ldca(forest.parents + pair.j);
    if (live && pairs.passes(found.i, found.j, found.overlap)) forest.take(pair);
    return true;
  }
};

class StoreDistances {
 public:
  using Work = DenseValues;

  template <int kWarps>
  struct Shared {};

  template <int kWarps>
  EVERYPAIR_DEVICE StoreDistances(const Work& out, Shared<kWarps>& /*shared*/, const Area& /*area*/) : out_(out) {}

  EVERYPAIR_DEVICE Threshold threshold(RowNumber /*i*/, RowNumber /*column*/) const { return kAllPass; }

  EVERYPAIR_DEVICE void offer(RowNumber i, RowNumber j, Overlap overlap, bool live) const {
    const std::int64_t place = out_.patch.pairs_before(i) - out_.patch.first_column_of(i) + j;
    if (live && out_.bytes == 1) static_cast<std::uint8_t*>(out_.values)[place] = overlap.distance;
    if (live && out_.bytes == 2) static_cast<std::uint16_t*>(out_.values)[place] = overlap.distance;
    if (live && out_.bytes == 4) static_cast<std::uint32_t*>(out_.values)[place] = overlap.distance;
  }

  EVERYPAIR_DEVICE void finish() const {}

 private:
  const Work& out_;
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

// As ScoreScale::bin, for up to kMostBins. The estimate in floats is at most one too low, and the remainder shows when.
struct TanimotoBin {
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

// The histogram for any metric and any skips. It asks about each pair, which takes several times as long.
class CountAdmittedPairs {
 public:
  struct Work {
    BitPairs pairs;
    BinWindow window;
  };

  template <int kWarps>
  using Shared = CountInBins<DistanceBin>::Shared<kWarps>;

  template <int kWarps>
  EVERYPAIR_DEVICE CountAdmittedPairs(const Work& work, Shared<kWarps>& shared, const Area& area)
      : work_(work), counters_(work.window, shared, area) {}

  EVERYPAIR_DEVICE Threshold threshold(RowNumber /*i*/, RowNumber /*column*/) const { return kAllPass; }

  EVERYPAIR_DEVICE void offer(RowNumber i, RowNumber j, Overlap overlap, bool live) {
    if (!live || !work_.pairs.admits(i, j)) return;
    const auto bin = static_cast<std::uint32_t>(work_.pairs.bin(i, overlap, work_.window.bins.bins));
    counters_.offer(i, j, {.distance = bin, .common = 0}, true);
  }

  EVERYPAIR_DEVICE void finish() const { counters_.finish(); }

 private:
  const Work& work_;
  CountInBins<DistanceBin> counters_;  // to which a bin is a distance
};

}  // namespace everypair::detail::tensor
