// The reducers that collect pairs in a buffer: all that pass, or those that may be among the best.
#pragma once
#include <Kokkos_Core.hpp>

#include "everypair/kernels/atomics.hpp"
#include "everypair/kernels/patch.hpp"
#include "everypair/kernels/reducers/scores.hpp"

namespace everypair::detail {

// Entries in any order, each once. `count` is 0 before a call. If it ends above the capacity, every place holds an
// entry, but the source may have stopped early: the job then asks again for less.
template <class Item>
struct PairBuffer {
  using Entry = Item;

  Entry* entries;
  std::uint64_t capacity;
  std::uint64_t* count;

  EVERYPAIR_FUNCTION bool overflowed() const { return fresh_load(count) > capacity; }

  EVERYPAIR_FUNCTION void append(const Entry* found, std::uint64_t number) const {
    const std::uint64_t first = Kokkos::atomic_fetch_add(count, number);
    for (std::uint64_t n = 0; n < number && first + n < capacity; ++n) entries[first + n] = found[n];
  }
};

// A reducer that appends `rule.entry(pair)` to its buffer where `rule.wants(pair)`. Tuned loops do so in bulk.
template <class Rule>
struct Collector : PairBuffer<typename Rule::Entry> {
  static constexpr bool kRanksBothRows = false;

  Rule rule;

  EVERYPAIR_FUNCTION Threshold threshold(RowNumber i, RowNumber j) const {
    return this->overflowed() ? kNothingPasses : rule.threshold(i, j);
  }

  template <class Pair>
  EVERYPAIR_FUNCTION void take(const Pair& pair) const {
    if (!rule.wants(pair)) return;
    const typename Rule::Entry entry = rule.entry(pair);
    this->append(&entry, 1);
  }
};

struct alignas(16) Hit {
  RowNumber i;
  RowNumber j;
  double value;  // as it is written
};

// A source that works in an order of its own may meet pairs beside the patch that it was asked for.
struct InPatch {
  using Entry = Hit;

  Patch patch;

  EVERYPAIR_FUNCTION static Threshold threshold(RowNumber /*i*/, RowNumber /*j*/) { return kAllPass; }

  template <class Pair>
  EVERYPAIR_FUNCTION bool wants(const Pair& pair) const {
    return pair.j >= patch.first_column_of(pair.i) && pair.j < patch.end_column;
  }
  template <class Pair>
  EVERYPAIR_FUNCTION static Hit entry(const Pair& pair) {
    return {pair.i, pair.j, pair.value()};
  }
};

// A source may also leave out pairs that it knows are not among the K nearest of the whole job.
struct BelowBound {
  using Entry = Key;

  Key bound;
  std::int64_t k;

  // For scores below 2^63.
  EVERYPAIR_FUNCTION Threshold threshold(RowNumber i, RowNumber j) const {
    return static_cast<Threshold>(bound.score) - (pair_index(i, j) < bound.index ? 0 : 1);
  }

  template <class Pair>
  EVERYPAIR_FUNCTION bool wants(const Pair& pair) const {
    return entry(pair) < bound;
  }
  template <class Pair>
  EVERYPAIR_FUNCTION static Key entry(const Pair& pair) {
    return {pair.score(), pair_index(pair.i, pair.j)};
  }
};

using Hits = Collector<InPatch>;
using BestPairs = Collector<BelowBound>;

struct ListHits {
  const Hit* hits;
  std::int64_t* i;
  std::int64_t* j;
  ValueColumn values;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const Hit hit = hits[n];
    i[n] = hit.i;
    j[n] = hit.j;
    if (values.integers != nullptr) values.integers[n] = static_cast<std::int32_t>(hit.value);
    if (values.reals != nullptr) values.reals[n] = hit.value;
  }
};

struct ListBestPairs {
  const Key* keys;
  ScoreScale scale;
  std::int64_t* i;
  std::int64_t* j;
  ValueColumn values;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    i[n] = i_of(keys[n].index);
    j[n] = j_of(keys[n].index);
    values.set(n, scale, keys[n].score);
  }
};

}  // namespace everypair::detail
