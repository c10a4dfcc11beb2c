// Lists of more than 32 neighbours, a team to a row. Bound by shared memory.
#pragma once
#include "everypair/kernels/bits/cuda/candidate_buffers.hpp"

namespace everypair::detail::tensor {

// A radix selection, a byte at a time from the top. It leaves a list in no order.
struct SelectLongList {
  static constexpr int kWarps = 8;
  static constexpr unsigned kThreads = kWarps * kLanes;
  static constexpr unsigned kDigits = 256;

  Selection selection;
  NeighbourKey used_bits;  // the bits that a key can have

  struct Shared {
    std::uint32_t digits[kDigits];
    std::uint32_t size;
    std::uint32_t kept;
    std::uint32_t digit;
    std::uint32_t rank;
  };

  EVERYPAIR_DEVICE void operator()(std::uint32_t team) const {
    __shared__ Shared shared;
    const RowNumber row = selection.buffers.row_of(team);
    const auto k = static_cast<std::uint32_t>(selection.lists.k);
    NeighbourKey* list = selection.list_of(row);
    NeighbourKey* buffer = selection.buffers.keys_of(team);
    if (thread() == 0) {
      shared.size = selection.buffers.size_of(row);
      shared.kept = 0;
    }
    __syncthreads();
    for (std::uint32_t n = thread(); n < k; n += kThreads) {
      if (list[n] != kNoNeighbour) buffer[atomicAdd(&shared.size, 1)] = list[n];
    }
    __syncthreads();
    const std::uint32_t size = shared.size;
    const NeighbourKey last = size >= k ? select(buffer, size, k, shared) : kNoNeighbour;
    if (__syncthreads_or(thread() == 0 && selection.settles(row, last)) == 0) return;
    for (std::uint32_t n = thread(); n < size; n += kThreads) {
      const NeighbourKey key = buffer[n];
      if (key <= last) list[atomicAdd(&shared.kept, 1)] = key;
    }
    for (std::uint32_t n = size + thread(); n < k; n += kThreads) list[n] = kNoNeighbour;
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

}  // namespace everypair::detail::tensor
