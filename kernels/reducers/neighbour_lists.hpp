// The reducer that keeps each row's K nearest, and the kernels that merge, sort and list what it holds.
#pragma once
#include <Kokkos_Core.hpp>

#include "everypair/kernels/reducers/neighbour_keys.hpp"

namespace everypair::detail {

// Up to this many keys of a list stand in descending order. More form a max-heap, as a descending list is too.
inline constexpr std::int64_t kMostDescending = 32;

// The keys of one list. It is `kShared` where other threads look at its first key meanwhile, or held it a moment ago.
template <class Form, bool kShared>
struct ListKeys {
  using Stored = typename Form::Stored;

  Stored* keys;

  EVERYPAIR_FUNCTION Stored operator[](std::int64_t place) const {
    return kShared ? Form::load(keys + place) : keys[place];
  }
  EVERYPAIR_FUNCTION void set(std::int64_t place, Stored key) const {
    if constexpr (kShared) {
      Form::store(keys + place, key, place == 0);
    } else {
      keys[place] = key;
    }
  }

  // Puts `key` in place of the root of a max-heap. The root is written once, so it only ever falls.
  EVERYPAIR_FUNCTION void replace_worst(std::int64_t size, Stored key) const {
    std::int64_t hole = 0;
    for (std::int64_t child = 1; child < size; child = 2 * hole + 1) {
      if (child + 1 < size) child += (*this)[child] < (*this)[child + 1] ? 1 : 0;
      const Stored larger = (*this)[child];
      if (!(key < larger)) break;
      set(hole, larger);
      hole = child;
    }
    set(hole, key);
  }

  // Keeps the best `size` of a descending list and `key`. Neither branches nor addresses depend on the keys, so a
  // processor overlaps one call with the next.
  EVERYPAIR_FUNCTION void insert_descending(std::int64_t size, Stored key) const {
    Stored held = (*this)[0];
    for (std::int64_t place = 0; place + 1 < size; ++place) {
      const Stored next = (*this)[place + 1];
      const Stored lower = held < key ? held : key;
      set(place, lower < next ? next : lower);
      held = next;
    }
    set(size - 1, held < key ? held : key);
  }

  EVERYPAIR_FUNCTION void insert(std::int64_t size, Stored key) const {
    if (size <= kMostDescending) {
      insert_descending(size, key);
    } else if (key < (*this)[0]) {
      replace_worst(size, key);
    }
  }
};

// Between calls a row's first key is the one to beat. Places that are still free have every bit set.
template <class Form>
struct NeighbourLists {
  using Stored = typename Form::Stored;

  static constexpr bool kRanksBothRows = true;

  Form form;
  Stored* keys;    // rows x k
  std::int64_t k;  // at least 1
  int* locks;      // one a row, 0 between calls

  EVERYPAIR_FUNCTION Stored* list(std::int64_t row) const { return keys + row * k; }
  EVERYPAIR_FUNCTION Stored worst(std::int64_t row) const { return Form::load(list(row)); }

  // A list that is full of equal rows is shut, for their pairs could be most of all.
  EVERYPAIR_FUNCTION Threshold threshold(RowNumber i, RowNumber j) const {
    const Score score = form.score_at(list(i));
    if (score == 0 && !Form::may_beat(form.key(0, j), list(i))) return kNothingPasses;
    return score < Score{kAllPass} ? static_cast<Threshold>(score) : kAllPass;
  }

  template <class Pair>
  EVERYPAIR_FUNCTION void take(const Pair& pair) const {
    const Score score = pair.score();
    offer(pair.i, form.key(score, pair.j));
    if (pair.for_both_rows) offer(pair.j, form.key(score, pair.i));
  }

  // Where no other thread uses the row meanwhile.
  EVERYPAIR_FUNCTION void offer_alone(std::int64_t row, Stored key) const {
    ListKeys<Form, false>{list(row)}.insert(k, key);
  }

  // From any thread. The lock is taken and freed in one pass of the loop, so lanes in lockstep cannot deadlock.
  EVERYPAIR_FUNCTION void offer(std::int64_t row, Stored key) const {
    for (bool done = false; !done && Form::may_beat(key, list(row));) {
      if (fresh_load(locks + row) == 0 && Kokkos::atomic_compare_exchange(locks + row, 0, 1) == 0) {
        Kokkos::memory_fence();
        ListKeys<Form, true>{list(row)}.insert(k, key);
        release_store(locks + row, 0);
        done = true;
      }
    }
  }
};

using PackedLists = NeighbourLists<PackedKeys>;
using WideLists = NeighbourLists<WideKeys>;

template <class Form>
struct AbsorbNeighbours {
  NeighbourLists<Form> lists;
  const RowNumber* rows;
  const std::uint64_t* words;  // of the keys

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    // Best first, so that few keys enter only to leave again.
    for (std::int64_t place = lists.k - 1; place >= 0; --place) {
      const auto key = Form::from_words(words + (n * lists.k + place) * Form::kWords);
      if (key < lists.worst(rows[n])) lists.offer_alone(rows[n], key);
    }
  }
};

// Leaves each row's heap in descending order.
template <class Form>
struct SortNeighbours {
  NeighbourLists<Form> lists;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    auto* heap = lists.list(row);
    std::int64_t descending = 1;
    while (descending < lists.k && !(heap[descending - 1] < heap[descending])) ++descending;
    if (descending == lists.k) return;
    for (std::int64_t size = lists.k - 1; size > 0; --size) {
      const auto last = heap[size];
      heap[size] = heap[0];
      ListKeys<Form, false>{heap}.replace_worst(size, last);
    }
    for (std::int64_t low = 0, high = lists.k - 1; low < high; ++low, --high) {
      const auto key = heap[low];
      heap[low] = heap[high];
      heap[high] = key;
    }
  }
};

// From lists in descending order to `width` places a row, best first.
template <class Form>
struct ListNeighbours {
  NeighbourLists<Form> lists;
  ScoreScale scale;
  std::int64_t width;
  const Score* own_scores;  // where set, a row comes first in its own list
  std::int64_t* j;
  ValueColumn values;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const std::int64_t row = n / width;
    const std::int64_t place = n % width - (own_scores != nullptr ? 1 : 0);
    std::int64_t neighbour = -1;
    Score score = scale.worst();
    if (place < 0) {
      neighbour = row;
      score = own_scores[row];
    } else if (place < lists.k && !Form::is_free(lists.list(row)[lists.k - 1 - place])) {
      neighbour = lists.form.row_of(lists.list(row)[lists.k - 1 - place]);
      score = lists.form.score_of(lists.list(row)[lists.k - 1 - place]);
    }
    j[n] = neighbour;
    values.set(n, scale, score);
  }
};

}  // namespace everypair::detail
