// What bit kernels write into. All of it lies in the execution space's memory, belongs to a job or its fold, and goes
// by the rows' own numbers, whatever order an engine works in.
#pragma once
#include <Kokkos_Core.hpp>
#include <cstdint>

#include "everypair/kernels/atomics.hpp"
#include "everypair/kernels/bits/score.hpp"

namespace everypair::detail {

// The keys of a list. They are `kShared` where other threads look at them meanwhile.
template <bool kShared>
struct ListKeys {
  NeighbourKey* keys;

  EVERYPAIR_FUNCTION NeighbourKey operator[](std::int64_t place) const {
    return kShared ? fresh_load(keys + place) : keys[place];
  }
  EVERYPAIR_FUNCTION void set(std::int64_t place, NeighbourKey key) const {
    if constexpr (kShared) {
      fresh_store(keys + place, key);
    } else {
      keys[place] = key;
    }
  }
};

// Puts `key` in place of the root of a max-heap. The root is written once, so it only ever falls.
template <bool kShared>
EVERYPAIR_FUNCTION void replace_worst(ListKeys<kShared> heap, std::int64_t size, NeighbourKey key) {
  std::int64_t hole = 0;
  for (std::int64_t child = 1; child < size; child = 2 * hole + 1) {
    if (child + 1 < size) child += heap[child + 1] > heap[child] ? 1 : 0;
    const NeighbourKey larger = heap[child];
    if (larger <= key) break;
    heap.set(hole, larger);
    hole = child;
  }
  heap.set(hole, key);
}

// Keeps the best `size` of a descending list and `key`. Neither branches nor addresses depend on the keys, so a
// processor overlaps one call with the next.
template <bool kShared>
EVERYPAIR_FUNCTION void insert_descending(ListKeys<kShared> list, std::int64_t size, NeighbourKey key) {
  NeighbourKey held = list[0];
  for (std::int64_t place = 0; place + 1 < size; ++place) {
    const NeighbourKey next = list[place + 1];
    const NeighbourKey lower = held < key ? held : key;
    list.set(place, next > lower ? next : lower);
    held = next;
  }
  list.set(size - 1, held < key ? held : key);
}

// Each row's best k keys so far. Between calls a row's first key is the one to beat: up to kMostDescending keys stand
// in descending order, and more form a max-heap, as a descending list is too. Places that are still free hold
// kNoNeighbour.
struct NeighbourLists {
  static constexpr std::int64_t kMostDescending = 32;

  NeighbourKey* keys;  // rows x k
  std::int64_t k;      // at least 1
  int* locks;          // one a row, 0 between calls

  EVERYPAIR_FUNCTION NeighbourKey worst(std::int64_t row) const { return fresh_load(keys + row * k); }

  // Where no other thread uses the row meanwhile.
  EVERYPAIR_FUNCTION void offer_alone(std::int64_t row, NeighbourKey key) const {
    insert(ListKeys<false>{keys + row * k}, key);
  }

  // From any thread. The lock is taken and freed in one pass of the loop, so lanes in lockstep cannot deadlock.
  EVERYPAIR_FUNCTION void offer(std::int64_t row, NeighbourKey key) const {
    for (bool done = false; !done && key < worst(row);) {
      if (fresh_load(locks + row) == 0 && Kokkos::atomic_compare_exchange(locks + row, 0, 1) == 0) {
        Kokkos::memory_fence();
        insert(ListKeys<true>{keys + row * k}, key);
        Kokkos::memory_fence();
        Kokkos::atomic_exchange(locks + row, 0);
        done = true;
      }
    }
  }

 private:
  template <bool kShared>
  EVERYPAIR_FUNCTION void insert(ListKeys<kShared> list, NeighbourKey key) const {
    if (k <= kMostDescending) {
      insert_descending(list, k, key);
    } else if (key < list[0]) {
      replace_worst(list, k, key);
    }
  }
};

struct alignas(16) Hit {
  RowNumber i;
  RowNumber j;  // in one set, above i
  Overlap overlap;
};

// Hits in any order, each once. `count` is 0 before a call. If it ends above the capacity, every place must hold a hit,
// but the engine may have stopped early: the job then asks again for less.
struct HitBuffer {
  Hit* hits;
  std::uint64_t capacity;
  std::uint64_t* count;

  EVERYPAIR_FUNCTION bool overflowed() const { return fresh_load(count) > capacity; }

  EVERYPAIR_FUNCTION void append(const Hit* found, std::uint64_t number) const {
    const std::uint64_t first = Kokkos::atomic_fetch_add(count, number);
    for (std::uint64_t n = 0; n < number && first + n < capacity; ++n) hits[first + n] = found[n];
  }
};

// A bin for each distance, or for Tanimoto those of `tanimoto_bin`.
struct HistogramBins {
  std::uint64_t* counts;
  std::int64_t bins;
};

// Union-find without locks. A parent is never above its child, so a root is the first row of its tree.
struct Forest {
  RowNumber* parents;

  EVERYPAIR_FUNCTION RowNumber root(RowNumber row) const {
    for (RowNumber parent = fresh_load(parents + row); parent != row;) {
      const RowNumber above = fresh_load(parents + parent);
      // Any ancestor is a right parent for a row that is no root, so racing writes do no harm.
      if (above != parent) fresh_store(parents + row, above);
      row = parent;
      parent = above;
    }
    return row;
  }

  // Returns the root of both.
  EVERYPAIR_FUNCTION RowNumber unite(RowNumber a, RowNumber b) const {
    while (true) {
      a = root(a);
      b = root(b);
      const RowNumber low = a < b ? a : b;
      const RowNumber high = a < b ? b : a;
      if (a == b || Kokkos::atomic_compare_exchange(parents + high, high, low) == high) return low;
    }
  }
};

// Overlap::distance for every pair of a patch, in (i, j) order with no gaps.
struct DenseDistances {
  void* values;
  int bytes;  // of each unsigned value: 1, 2 or 4
};

}  // namespace everypair::detail
