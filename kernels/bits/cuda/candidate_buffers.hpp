// Where the search for neighbours puts its candidates: each row has a threshold, and a buffer for the pairs below it. A
// threshold that was too tight gives way to a looser one. A buffer that overflows holds a random sample instead, which
// lowers the threshold by a factor whatever the order of the columns. Either way the row meets the columns again.
//
// Lists that are updated at each hit take two to three times as long, though a ninth of the time where all rows are
// equal.
#pragma once
#include "everypair/kernels/bits/cuda/gather.hpp"
#include "everypair/kernels/reducers/neighbour_lists.hpp"

namespace everypair::detail::tensor {

// The state of one row's search.
struct alignas(16) RowSearch {
  // Added to `offered` of a row that does not meet all its columns in this pass.
  static constexpr std::uint32_t kLeftOut = 1U << 31;

  NeighbourKey threshold;  // keys must be below it
  std::uint32_t offered;
};

// The rows of one pass have a slot each.
struct CandidateBuffers {
  PackedKeys form;
  RowNumber first_row;      // where `searches` starts
  const RowNumber* chosen;  // each slot's row; null if they follow each other from `first_row`
  RowSearch* searches;
  NeighbourKey* keys;
  std::int64_t pitch;  // the capacity, and room for a long list
  std::uint32_t capacity;
  std::uint32_t pass;

  EVERYPAIR_DEVICE RowNumber row_of(RowNumber slot) const {
    return chosen != nullptr ? chosen[slot] : first_row + slot;
  }
  EVERYPAIR_DEVICE RowSearch& search_of(RowNumber row) const { return searches[row - first_row]; }
  EVERYPAIR_DEVICE NeighbourKey* keys_of(RowNumber slot) const { return keys + slot * pitch; }

  EVERYPAIR_DEVICE std::uint32_t size_of(RowNumber row) const {
    const std::uint32_t offered = search_of(row).offered;
    return offered >= RowSearch::kLeftOut ? 0 : min(offered, capacity);
  }

  // `place` is how many were offered before.
  EVERYPAIR_DEVICE void put(RowNumber slot, std::uint32_t place, NeighbourKey key) const {
    constexpr std::uint32_t kGolden = 0x9E3779B9U;
    if (place >= capacity) {
      std::uint32_t bits = static_cast<std::uint32_t>(key) + pass * kGolden;
      bits = (bits ^ bits >> 16) * kGolden;
      place = __umulhi((bits ^ bits >> 15) * kGolden, place + 1);
    }
    if (place < capacity) keys_of(slot)[place] = key;
  }
};

// The scan numbers chosen rows by their slots, and others as they are.
struct Collect {
  BitPairs pairs;
  CandidateBuffers buffers;

  EVERYPAIR_DEVICE RowNumber slot_of(RowNumber i) const {
    return buffers.chosen != nullptr ? i : i - buffers.first_row;
  }

  // Ties pass only while they can win by their row number.
  EVERYPAIR_DEVICE Threshold threshold(RowNumber i, RowNumber column) const {
    const NeighbourKey threshold = buffers.search_of(buffers.row_of(slot_of(i))).threshold;
    const auto score = static_cast<Threshold>(buffers.form.score_of(threshold));
    return min(score - (buffers.form.row_of(threshold) <= column ? 1 : 0), static_cast<Threshold>(pairs.max_score));
  }

  EVERYPAIR_DEVICE bool take(Candidate found, bool live) const {
    const RowNumber slot = slot_of(found.i);
    const RowNumber row = buffers.row_of(slot);
    RowSearch& search = buffers.search_of(row);
    const Score score = pairs.score(row, found.overlap);
    const NeighbourKey key = buffers.form.key(score, found.j);
    live = live && score <= pairs.max_score && key < search.threshold && !(pairs.one_set && row == found.j) &&
           pairs.admits(row, found.j);
    const std::uint32_t place = count_by_row(&search.offered, slot, live);
    if (live) buffers.put(slot, place, key);
    return true;
  }
};

// The last step of a pass.
struct Selection {
  CandidateBuffers buffers;
  PackedLists lists;
  NeighbourKey beyond;      // a threshold that excludes no pair within the job's limit
  NeighbourKey* fallbacks;  // beside the searches: the threshold to try if theirs is too tight
  RowNumber* unsettled;     // the rows that need another pass
  std::uint32_t* count;     // of those
  std::uint32_t* any;       // in the host's memory: set if there is one

  EVERYPAIR_DEVICE NeighbourKey* list_of(RowNumber row) const { return lists.keys + row * lists.k; }

  // Whether the best k of list and buffer, which end in `last`, are the row's best. If not, it prepares the next pass.
  EVERYPAIR_DEVICE bool settles(RowNumber row, NeighbourKey last) const {
    RowSearch& search = buffers.search_of(row);
    if (search.offered <= buffers.capacity) {
      const NeighbourKey worst = *list_of(row);
      if (last < search.threshold || search.threshold >= min(worst, beyond)) return true;
      NeighbourKey& fallback = fallbacks[row - buffers.first_row];
      search.threshold = min(fallback, worst);
      fallback = kNoNeighbour;
    } else if (search.offered < RowSearch::kLeftOut) {
      search.threshold = last + 1;
    }
    search.offered = 0;
    const std::uint32_t place = atomicAdd(count, 1);
    unsettled[place] = row;
    if (place == 0) *any = 1;
    return false;
  }
};

// Up to 32 neighbours: a warp holds the list in descending order, a key to a lane. Bound by the insertions'
// instructions.
struct SelectShortList {
  static_assert(kMostDescending == kLanes);

  Selection selection;

  EVERYPAIR_DEVICE void operator()(RowNumber slot) const {
    constexpr int kLoads = 4;
    const RowNumber row = selection.buffers.row_of(slot);
    const std::uint32_t size = selection.buffers.size_of(row);
    const NeighbourKey* buffer = selection.buffers.keys_of(slot);
    NeighbourKey* list = selection.list_of(row);
    const bool holds_key = lane() < selection.lists.k;
    NeighbourKey held = holds_key ? list[lane()] : 0;
    for (std::uint32_t first = 0; first < size; first += kLoads * kLanes) {
      NeighbourKey keys[kLoads];
#pragma unroll
      for (int n = 0; n < kLoads; ++n) {
        const std::uint32_t place = first + n * kLanes + lane();
        keys[n] = place < size ? buffer[place] : kNoNeighbour;
      }
#pragma unroll
      for (const NeighbourKey key : keys) insert(held, key);
    }
    const bool settled = __any_sync(kAllLanes, lane() == 0 && selection.settles(row, held)) != 0;
    if (settled && holds_key) list[lane()] = held;
  }

  EVERYPAIR_DEVICE static void insert(NeighbourKey& held, NeighbourKey key) {
    unsigned better = __ballot_sync(kAllLanes, key < __shfl_sync(kAllLanes, held, 0));
    while (better != 0) {
      const int from = __ffs(static_cast<int>(better)) - 1;
      const NeighbourKey entering = __shfl_sync(kAllLanes, key, from);
      const NeighbourKey next = __shfl_down_sync(kAllLanes, held, 1);
      held = max(lane() + 1 < kLanes ? next : 0, min(held, entering));
      better &= (better - 1) & __ballot_sync(kAllLanes, key < __shfl_sync(kAllLanes, held, 0));
    }
  }
};

}  // namespace everypair::detail::tensor
