// Any number of neighbours, and any number of teams to a row. Pairs that beat their row's bound go to its pool, and
// between launches a team for each row selects the best of list and pool. A pool that overflows holds a random sample
// instead, which lowers the bound by a factor whatever the order of the columns, and the row meets them again.
#pragma once
#include "everypair/kernels/bits/cuda/gather.hpp"
#include "everypair/kernels/bits/cuda/short_lists.hpp"

namespace everypair::detail::tensor {

// The arrays start at `first_row`.
struct Pools {
  RowNumber first_row;
  std::uint32_t capacity;
  std::int64_t pitch;  // the capacity, and room for the row's list
  NeighbourKey* keys;
  std::uint32_t* counts;  // of all that were offered
  NeighbourKey* bounds;   // keys must be below these
  std::uint32_t* rounds;  // the last launch that each row has to take part in
  std::uint32_t round;    // this launch
  bool repeat;            // whether it is only for rows that overflowed in the one before

  EVERYPAIR_DEVICE NeighbourKey* of(RowNumber row) const { return keys + row * pitch; }
};

struct OpenPool {
  Pools pools;
  NeighbourLists lists;

  __device__ void operator()(std::int64_t row) const {
    pools.counts[row] = 0;
    pools.rounds[row] = 0;
    pools.bounds[row] = lists.keys[(pools.first_row + row) * lists.k];
  }
};

struct FillPools {
  BitPairs pairs;
  Pools pools;

  EVERYPAIR_DEVICE Limit limit(RowNumber i, RowNumber column) const {
    const RowNumber row = i - pools.first_row;
    if (pools.repeat && pools.rounds[row] != pools.round) return kNothingPasses;
    return limit_below(pools.bounds[row], column, pairs.scale, pairs.max_score);
  }

  EVERYPAIR_DEVICE bool take(Hit hit, bool live) const {
    const RowNumber row = hit.i - pools.first_row;
    const Score score = pairs.scale.score(hit.overlap);
    const NeighbourKey key = pairs.scale.key(score, hit.j);
    live = live && score <= pairs.max_score && key < pools.bounds[row] && pairs.has_sites(hit.i, hit.j);
    std::uint32_t place = count_by_row(pools.counts, row, live);
    if (place >= pools.capacity) place = __umulhi(scramble(hit.j + pools.round * kGolden), place + 1);
    if (live && place < pools.capacity) pools.of(row)[place] = key;
    return true;
  }

  static constexpr std::uint32_t kGolden = 0x9E3779B9U;

  EVERYPAIR_DEVICE static std::uint32_t scramble(std::uint32_t bits) {
    bits = (bits ^ bits >> 16) * kGolden;
    return (bits ^ bits >> 15) * kGolden;
  }
};

// A radix selection, a byte at a time from the top. It leaves a list in no order.
struct DrainPool {
  static constexpr int kWarps = 8;
  static constexpr unsigned kThreads = kWarps * kLanes;
  static constexpr unsigned kDigits = 256;

  Pools pools;
  NeighbourLists lists;
  NeighbourKey used_bits;    // the bits that a key can have
  std::uint32_t* overflows;  // set to the number of the next launch if a row needs it

  struct Shared {
    std::uint32_t digits[kDigits];
    std::uint32_t size;
    std::uint32_t kept;
    std::uint32_t digit;
    std::uint32_t rank;
  };

  template <class Team>
  __device__ void operator()(const Team& team) const {
    __shared__ Shared shared;
    const RowNumber row = team.league_rank();
    const std::uint32_t offered = pools.counts[row];
    if (offered == 0) return;
    const auto k = static_cast<std::uint32_t>(lists.k);
    NeighbourKey* list = lists.keys + (pools.first_row + row) * lists.k;
    NeighbourKey* pool = pools.of(row);
    if (thread() == 0) {
      shared.size = min(offered, pools.capacity);
      shared.kept = 0;
    }
    __syncthreads();
    for (std::uint32_t n = thread(); n < k; n += kThreads) {
      if (list[n] != kNoNeighbour) pool[atomicAdd(&shared.size, 1)] = list[n];
    }
    __syncthreads();
    const std::uint32_t size = shared.size;
    const NeighbourKey bound = size >= k ? select(pool, size, k, shared) + 1 : kNoNeighbour;
    if (offered <= pools.capacity) {
      for (std::uint32_t n = thread(); n < size; n += kThreads) {
        if (pool[n] < bound) list[atomicAdd(&shared.kept, 1)] = pool[n];
      }
      for (std::uint32_t n = size + thread(); n < k; n += kThreads) list[n] = kNoNeighbour;
    } else if (thread() == 0) {
      pools.rounds[row] = pools.round + 1;
      *overflows = pools.round + 1;
    }
    if (thread() == 0) {
      pools.counts[row] = 0;
      pools.bounds[row] = min(bound, pools.bounds[row]);
    }
    __syncthreads();
  }

  // The key of this rank, counted from 1.
  EVERYPAIR_DEVICE NeighbourKey select(const NeighbourKey* keys, std::uint32_t size, std::uint32_t rank,
                                       Shared& shared) const {
    NeighbourKey found = 0;
    for (int shift = 56; shift >= 0; shift -= 8) {
      if ((used_bits >> shift) % kDigits == 0) continue;
      shared.digits[thread()] = 0;
      __syncthreads();
#pragma unroll 4
      for (std::uint32_t n = thread(); n < size; n += kThreads) {
        const NeighbourKey rest = (keys[n] ^ found) >> shift;
        if (rest < kDigits) atomicAdd(shared.digits + rest, 1);
      }
      __syncthreads();
      if (warp() == 0) find_digit(rank, shared);
      __syncthreads();
      found |= NeighbourKey{shared.digit} << shift;
      rank = shared.rank;
    }
    return found;
  }

  // The digit that the key of this rank has, and its rank among the keys with that digit.
  EVERYPAIR_DEVICE static void find_digit(std::uint32_t rank, Shared& shared) {
    constexpr int kPerLane = kDigits / kLanes;
    std::uint32_t own = 0;
    for (int n = 0; n < kPerLane; ++n) own += shared.digits[lane() * kPerLane + n];
    std::uint32_t through = own;
    for (int distance = 1; distance < kLanes; distance *= 2) {
      const std::uint32_t earlier = __shfl_up_sync(kAllLanes, through, distance);
      if (lane() >= distance) through += earlier;
    }
    if (through - own >= rank || through < rank) return;
    rank -= through - own;
    std::uint32_t digit = lane() * kPerLane;
    for (; shared.digits[digit] < rank; ++digit) rank -= shared.digits[digit];
    shared.digit = digit;
    shared.rank = rank;
  }
};

// A bitonic network, a team to a row. Every exchange moves the larger key forward, so any length will do.
struct SortLongList {
  static constexpr unsigned kSharedKeys = 1024;

  NeighbourLists lists;
  RowNumber first_row;

  static int warps_for(std::int64_t k) { return k <= 128 ? 1 : k <= kSharedKeys ? 4 : 16; }

  template <class Team>
  __device__ void operator()(const Team& team) const {
    __shared__ NeighbourKey copy[kSharedKeys];
    NeighbourKey* list = lists.keys + (first_row + team.league_rank()) * lists.k;
    const auto k = static_cast<unsigned>(lists.k);
    const unsigned threads = team.team_size() * kLanes;
    if (k > kSharedKeys) return sort(list, k, threads);
    for (unsigned n = thread(); n < k; n += threads) copy[n] = list[n];
    __syncthreads();
    sort(copy, k, threads);
    for (unsigned n = thread(); n < k; n += threads) list[n] = copy[n];
  }

  EVERYPAIR_DEVICE static void sort(NeighbourKey* keys, unsigned size, unsigned threads) {
    for (unsigned run = 1; run < size; run *= 2) {
      for (unsigned gap = run; gap > 0; gap /= 2) {
        for (unsigned pair = thread();; pair += threads) {
          const unsigned front = pair + (pair & ~(gap - 1));
          if (front >= size) break;
          const unsigned back = front ^ (gap == run ? 2 * gap - 1 : gap);
          if (back >= size) continue;
          const NeighbourKey ahead = keys[front];
          const NeighbourKey behind = keys[back];
          keys[front] = max(ahead, behind);
          keys[back] = min(ahead, behind);
        }
        __syncthreads();
      }
    }
  }
};

}  // namespace everypair::detail::tensor
