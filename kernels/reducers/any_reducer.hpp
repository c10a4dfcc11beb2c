// A reducer whose kind is known only at run time, for sources whose values are doubles. Their loops hand on few pairs,
// or have spent far longer on each than a switch takes, so one kernel serves every reducer.
#pragma once
#include "everypair/kernels/reducers/reducer.hpp"

namespace everypair::detail {

struct ValuedPair {
  RowNumber i;
  RowNumber j;
  bool for_both_rows;
  double number;
  Score its_score;

  EVERYPAIR_FUNCTION Score score() const { return its_score; }
  EVERYPAIR_FUNCTION double value() const { return number; }
};

struct AnyReducer {
  enum class Kind : std::uint8_t { lists, best, hits, counts, forest, bins, values };

  Kind kind{};
  WideLists lists{};
  BestPairs best{};
  Hits hits{};
  RowCounts counts{};
  Forest forest{};
  HistogramBins bins{};
  DenseValues values{};

  explicit AnyReducer(const Reducer& reducer) {
    const auto hold = [&]<class Held>(Kind its_kind, Held& held) {
      if (!std::holds_alternative<Held>(reducer)) return;
      kind = its_kind;
      held = std::get<Held>(reducer);
    };
    hold(Kind::lists, lists);
    hold(Kind::best, best);
    hold(Kind::hits, hits);
    hold(Kind::counts, counts);
    hold(Kind::forest, forest);
    hold(Kind::bins, bins);
    hold(Kind::values, values);
  }

  EVERYPAIR_FUNCTION bool overflowed() const {
    return (kind == Kind::best && best.overflowed()) || (kind == Kind::hits && hits.overflowed());
  }

  // Row i has no use for a pair unless its key, of the score and j, is below this.
  EVERYPAIR_FUNCTION Key key_to_beat(RowNumber i, Score max_score) const {
    Key key = last_key_at(max_score);
    if (kind == Kind::lists) {
      // In the order that WideKeys asks of a reader.
      const Key worst{acquire_load(&lists.list(i)->score), fresh_load(&lists.list(i)->index)};
      if (worst < key) key = worst;
    } else if (kind == Kind::best && best.rule.bound < key) {
      const std::uint64_t first = pair_index(i, 0);
      key = {best.rule.bound.score, best.rule.bound.index > first ? best.rule.bound.index - first : 0};
    }
    return key;
  }

  EVERYPAIR_FUNCTION void store(std::int64_t i, std::int64_t j, double value) const {
    static_cast<double*>(values.values)[values.patch.pairs_before(i) - values.patch.first_column_of(i) + j] = value;
  }

  EVERYPAIR_FUNCTION void take(const ValuedPair& pair) const {
    switch (kind) {
      case Kind::lists: return lists.take(pair);
      case Kind::best: return best.take(pair);
      case Kind::hits: return hits.take(pair);
      case Kind::counts: return counts.take(pair);
      case Kind::forest: return forest.take(pair);
      case Kind::values: return store(pair.i, pair.j, pair.number);
      case Kind::bins:
        if (const std::int64_t bin = bins.bin_of(pair.number); bin >= 0) {
          Kokkos::atomic_add(bins.counts + bin, std::uint64_t{1});
        }
    }
  }
};

}  // namespace everypair::detail
