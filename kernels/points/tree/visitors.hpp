// What each reducer makes of a traversal, and the kernel that runs one for each query.
#pragma once
#include "everypair/kernels/points/tree/pass.hpp"
#include "everypair/kernels/points/tree/traversal.hpp"
#include "everypair/kernels/reducers/candidate_buffer.hpp"

namespace everypair::detail::points {

class QueryVisitor {
 public:
  static constexpr bool kNearestFirst = false;

  EVERYPAIR_FUNCTION QueryVisitor(const TreePass& pass, const Distance& distance) : pass_(pass), distance_(distance) {}
  EVERYPAIR_FUNCTION double reach() const { return reach_; }
  EVERYPAIR_FUNCTION void finish() {}

 protected:
  EVERYPAIR_FUNCTION void start(RowNumber i, Score max_score) {
    i_ = i;
    reach_ = distance_.most_sum_at(number_of_score(max_score));
  }
  EVERYPAIR_FUNCTION double value_of(double sum) const { return distance_.value_of(sum); }
  EVERYPAIR_FUNCTION Score score_of(double sum) const { return score_of_number(value_of(sum)); }
  EVERYPAIR_FUNCTION bool passes(double sum) const { return sum <= reach_ && score_of(sum) <= pass_.pairs.max_score; }

  const TreePass& pass_;
  Distance distance_;
  RowNumber i_ = 0;
  double reach_ = 0;
};

// Where a query keeps its list while it goes through the tree: here, in its place among the lists.
class ListInPlace {
 public:
  EVERYPAIR_FUNCTION void open(Key* keys, std::int64_t k) {
    keys_ = keys;
    k_ = k;
  }
  EVERYPAIR_FUNCTION Key worst() const { return keys_[0]; }
  EVERYPAIR_FUNCTION void insert(Key key) const { ListKeys<WideKeys, false>{keys_}.insert(k_, key); }
  EVERYPAIR_FUNCTION void close(Key* /*keys*/) const {}

 private:
  Key* keys_ = nullptr;
  std::int64_t k_ = 0;
};

// A query owns its list, so within one set each pair is met from both ends.
template <class List>
class ListVisitor : public QueryVisitor {
 public:
  static constexpr bool kNearestFirst = true;
  using QueryVisitor::QueryVisitor;

  template <class Way>
  EVERYPAIR_FUNCTION void run(const Way& way, RowNumber i) {
    const WideLists& lists = pass_.reducer.lists;
    list_.open(lists.list(i), lists.k);
    tighten(i);
    way.run(*this, false);
    list_.close(lists.list(i));
  }

  template <class Way>
  EVERYPAIR_FUNCTION bool opens(const Way& /*way*/, int level, std::int64_t node, double least) const {
    const Skips& skips = pass_.pairs.skips;
    if (pass_.labels != nullptr &&
        pass_.labels[pass_.tree.first_nodes[level] + node].is_skipped_by(skips, skips.query_groups[i_]))
      return false;
    if (least < reach_ * (1 - 0x1p-40) - DBL_MIN) return true;
    return Key{score_of(least), pass_.tree.least_row(level, node)} < worst_;  // of equal points, the lowest rows matter
  }

  EVERYPAIR_FUNCTION void meet(std::int64_t place, double sum) {
    const RowNumber j = pass_.tree.row_at(place);
    const Key key{score_of(sum), j};
    if (!(key < worst_) || pass_.pairs.is_skipped(i_, j)) return;
    list_.insert(key);
    tighten(i_);
  }

 private:
  EVERYPAIR_FUNCTION void tighten(RowNumber i) {
    const Key last = list_.worst();
    worst_ = last.score <= pass_.pairs.max_score ? last : last_key_at(pass_.pairs.max_score);
    start(i, worst_.score);
  }

  List list_;
  Key worst_{};
};

using NeighbourVisitor = ListVisitor<ListInPlace>;

// A query owns its count too. A box that lies within the limit counts whole.
class CountVisitor : public QueryVisitor {
 public:
  using QueryVisitor::QueryVisitor;

  template <class Way>
  EVERYPAIR_FUNCTION void run(const Way& way, RowNumber i) {
    start(i, pass_.pairs.max_score);
    count_ = 0;
    way.run(*this, false);
    pass_.reducer.counts.counts[i] += count_;
  }

  template <class Way>
  EVERYPAIR_FUNCTION bool opens(const Way& way, int level, std::int64_t node, double /*least*/) {
    if (pass_.pairs.skips.any || !passes(way.most_sum(level, node))) return true;
    count_ += pass_.tree.rows_in(level, node);
    return false;
  }

  EVERYPAIR_FUNCTION void meet(std::int64_t place, double sum) {
    if (passes(sum) && !(pass_.pairs.skips.any && pass_.pairs.skips.contains(i_, pass_.tree.row_at(place)))) ++count_;
  }

 private:
  std::uint32_t count_ = 0;
};

// A box that lies within one bin counts whole.
class BinVisitor : public QueryVisitor {
 public:
  EVERYPAIR_FUNCTION BinVisitor(const TreePass& pass, const Distance& distance)
      : QueryVisitor(pass, distance), bins_(pass.reducer.bins), own_bins_(bins_.bins <= kMostOwnBins ? bins_.bins : 0) {
    for (int bin = 0; bin < own_bins_; ++bin) counts_[bin] = 0;
  }

  template <class Way>
  EVERYPAIR_FUNCTION void run(const Way& way, RowNumber i) {
    start(i, pass_.pairs.max_score);
    way.run(*this, pass_.pairs.one_set);
  }

  template <class Way>
  EVERYPAIR_FUNCTION bool opens(const Way& way, int level, std::int64_t node, double least) {
    const double most = value_of(way.most_sum(level, node));
    if (most < bins_.edges[0]) return false;
    const std::int64_t bin = bins_.bin_of(most);
    if (pass_.pairs.skips.any || bin < 0 || value_of(least) < bins_.edges[bin]) return true;
    add(bin, pass_.tree.rows_in(level, node));
    return false;
  }

  EVERYPAIR_FUNCTION void meet(std::int64_t place, double sum) {
    const std::int64_t bin = bins_.bin_of(value_of(sum));
    if (bin >= 0 && !(pass_.pairs.skips.any && pass_.pairs.skips.contains(i_, pass_.tree.row_at(place)))) add(bin, 1);
  }

  EVERYPAIR_FUNCTION void finish() {
    for (int bin = 0; bin < own_bins_; ++bin) {
      if (counts_[bin] > 0) Kokkos::atomic_add(bins_.counts + bin, counts_[bin]);
    }
  }

 private:
  static constexpr int kMostOwnBins = kOnHost ? 2048 : 128;

  EVERYPAIR_FUNCTION void add(std::int64_t bin, std::uint64_t pairs) {
    if (own_bins_ == 0) return Kokkos::atomic_add(bins_.counts + bin, pairs);
    counts_[bin] += pairs;
  }

  HistogramBins bins_;
  int own_bins_;
  std::uint64_t counts_[kMostOwnBins];
};

// For the reducers that take pairs one by one. The points of a node that is no wider than the limit are united by their
// own queries, so a forest needs only one pair with it.
class PairVisitor : public QueryVisitor {
 public:
  using QueryVisitor::QueryVisitor;

  template <class Way>
  EVERYPAIR_FUNCTION void run(const Way& way, RowNumber i) {
    start(i, pass_.reducer.key_to_beat(i, pass_.pairs.max_score).score);
    way.run(*this, pass_.pairs.one_set && !pass_.by_patch);
  }

  template <class Way>
  EVERYPAIR_FUNCTION bool opens(const Way& way, int level, std::int64_t node, double least) const {
    const AnyReducer& reducer = pass_.reducer;
    if (level > 0 && reducer.overflowed()) return false;
    if (reducer.kind == AnyReducer::Kind::forest && !pass_.pairs.skips.any && passes(way.most_sum(level, node)) &&
        passes(pass_.tree.most_sum_within(distance_, level, node))) {
      reducer.forest.unite(i_, pass_.tree.least_row(level, node));
      return false;
    }
    if (reducer.kind != AnyReducer::Kind::best) return true;
    const RowNumber j = pass_.tree.least_row(level, node);
    return Key{score_of(least), pass_.pairs.one_set && j < i_ ? pair_index(j, i_) : pair_index(i_, j)} <
           reducer.best.rule.bound;
  }

  EVERYPAIR_FUNCTION void meet(std::int64_t place, double sum) const {
    const RowNumber j = pass_.tree.row_at(place);
    const bool swaps = pass_.pairs.one_set && j < i_;
    if (swaps && pass_.by_patch) return;
    pass_.pairs.offer(pass_.reducer, swaps ? j : i_, swaps ? i_ : j, value_of(sum), pass_.pairs.one_set);
  }
};

// Of the query at this place of the pass's order. Returns the pairs that it evaluated.
template <class T, bool kOpen, class Visitor>
EVERYPAIR_FUNCTION std::uint32_t traverse_alone(const TreePass& pass, Visitor& visitor, std::int64_t place) {
  const Traversal<T, kOpen> way(pass.pairs, pass.tree, pass.query_at(place), pass.start_of(place));
  visitor.run(way, pass.query_at(place));
  return way.evaluated();
}

template <bool kOpen, class Visitor>
struct TraverseQueries {
  static constexpr std::int64_t kRun = kOnHost ? 128 : 1;

  TreePass pass;

  KOKKOS_FUNCTION void operator()(std::int64_t run) const {
    Visitor visitor(pass, {pass.pairs.metric, kOpen ? Space{} : pass.pairs.space});
    std::uint64_t evaluated = 0;
    for (std::int64_t step = 0; step < kRun; ++step) {
      const std::int64_t n = pass.first + run * kRun + step;
      const std::int64_t place = pass.place_of_query(n);
      if (n >= pass.end || place >= pass.pairs.queries.rows || !pass.wants(pass.query_at(place))) continue;
      if (pass.reducer.overflowed()) break;
      evaluated += traverse_alone<double, kOpen>(pass, visitor, place);
    }
    visitor.finish();
    if (evaluated > 0) Kokkos::atomic_add(pass.evaluated + run % kCountShards, evaluated);
  }
};

}  // namespace everypair::detail::points
