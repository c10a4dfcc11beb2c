// What becomes of the pairs that pass a threshold. Each thread has a visitor of its own. In one set, row < column.
#pragma once
#include <vector>

#include "everypair/kernels/bits/cpu/filter.hpp"
#include "everypair/kernels/reducers/reducer.hpp"

namespace everypair::detail::cpu_bits {

// Above this many hits in 64 columns, a vector loop over all of them is quicker than a loop over the hits.
inline constexpr std::uint32_t kDenseHits = 12;

template <class Distance>
class CountVisitor {
 public:
  CountVisitor(const BitPairs& pairs, const RowCounts& counts)
      : pairs_(pairs), filter_(pairs), counts_(counts.counts), both_sides_(pairs.one_set) {}

  void begin(const Patch& piece) {
    piece_ = piece;
    of_rows_.assign(piece.end_row - piece.first_row, 0);
    of_columns_.assign(both_sides_ ? piece.end_column - piece.first_column + kBlock : 0, 0);
  }

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    const Columns columns = filter_.within_limit(run);
    if (!columns.any()) return;
    for (int word = 0; word < Columns::kWords; ++word) {
      const std::uint64_t hits = columns.words[word];
      of_rows_[run.row - piece_.first_row] += ones_in(hits);
      if (!both_sides_) continue;
      std::uint32_t* const counts = &of_columns_[run.first - piece_.first_column + 64 * word];
      if (ones_in(hits) < kDenseHits) {
        for (std::uint64_t rest = hits; rest != 0; rest &= rest - 1) ++counts[std::countr_zero(rest)];
        continue;
      }
      for (int half = 0; half < 64; half += 32) {
        const auto bits = static_cast<std::uint32_t>(hits >> half);
#pragma omp simd
        for (int k = 0; k < 32; ++k) counts[half + k] += bits >> k & 1;
      }
    }
  }

  void end() {
    add(of_rows_, pairs_.queries, piece_.first_row);
    add(of_columns_, pairs_.input, piece_.first_column);
  }

 private:
  void add(const std::vector<std::uint32_t>& found, const BitSide& side, std::int64_t first) const {
    for (std::int64_t k = 0; k < std::ssize(found); ++k) {
      if (found[k] != 0) Kokkos::atomic_add(counts_ + side.number(first + k), found[k]);
    }
  }

  const BitPairs& pairs_;
  Filter<Distance> filter_;
  std::uint32_t* counts_;
  bool both_sides_;
  Patch piece_;
  std::vector<std::uint32_t> of_rows_;
  std::vector<std::uint32_t> of_columns_;
};

template <class Distance>
class ComponentVisitor {
 public:
  ComponentVisitor(const BitPairs& pairs, const Forest& forest) : rows_(pairs.input), filter_(pairs), forest_(forest) {}

  void begin(const Patch& /*piece*/) { block_ = -1; }
  void end() {}

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    Columns columns = filter_.within_limit(run);
    if (!columns.any()) return;
    RowNumber root = forest_.root(rows_.number(run.row));
    if (run.first != block_) {
      block_ = run.first;
      for (int k = 0; k < run.to; ++k) ancestors_[k] = fresh_load(forest_.parents + rows_.number(run.first + k));
    }
    // In a clump nearly every hit already hangs from the row's root.
    for (int word = 0; word < run.to / 64; ++word) {
      if (ones_in(columns.words[word]) < kDenseHits) continue;
      alignas(64) std::array<std::uint8_t, 64> joined;
      for (int k = 0; k < 64; ++k) joined[k] = ancestors_[64 * word + k] == root ? 255 : 0;
      columns.words[word] &= ~flags_to_bits(joined.data());
    }
    columns.each([&](int k) {
      if (ancestors_[k] != root) ancestors_[k] = root = forest_.unite(root, rows_.number(run.first + k));
    });
  }

 private:
  BitSide rows_;
  Filter<Distance> filter_;
  Forest forest_;
  std::int64_t block_ = -1;
  PerColumn<RowNumber> ancestors_{};  // of the block's columns, as this thread last saw them
};

// Appends to a collector in bulk.
template <class Distance, class Rule>
class CollectingVisitor {
 public:
  CollectingVisitor(const BitPairs& pairs, const Collector<Rule>& collector)
      : pairs_(pairs), filter_(pairs), collector_(collector) {}

  void begin(const Patch& /*piece*/) {}

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    if (const Threshold most = collector_.rule.threshold(run.row, run.first); most != most_) [[unlikely]] {
      most_ = most;
      threshold_ = filter_.threshold(std::min(most, static_cast<Threshold>(pairs_.max_score)) + 1);
    }
    const Columns columns = filter_.passing(run, [threshold = threshold_](int) { return threshold; });
    if (columns.any()) collect(run, columns);
  }

  void end() {
    if (size_ > 0) collector_.append(found_.data(), size_);
    size_ = 0;
  }

  // Then no more pieces need come.
  bool overflowed() const { return collector_.overflowed(); }

 private:
  __attribute__((noinline)) void collect(const Run<Distance>& run, Columns columns) {
    if (overflowed()) return;
    filter_.confirm(run, columns);
    with_scores(pairs_, run, [&](const auto scores) {
      const Rule rule = collector_.rule;
      const BitSide input = pairs_.input;
      const RowNumber i = pairs_.queries.number(run.row);
      const std::int64_t first = run.first;
      std::size_t size = size_;
      columns.each([&](int k) {
        const RunPair<decltype(scores)> pair{scores, k, i, input.number(first + k)};
        found_[size] = rule.entry(pair);
        size += rule.wants(pair) ? 1 : 0;
      });
      size_ = size;
    });
    if (size_ + kBlock > found_.size()) end();
  }

  const BitPairs& pairs_;
  Filter<Distance> filter_;
  Collector<Rule> collector_;
  Threshold most_ = kNothingPasses;  // the rule's, for the last run
  Distance threshold_ = 0;
  std::array<typename Rule::Entry, 4 * kBlock> found_;
  std::size_t size_ = 0;
};

// For any reducer with thresholds, a pair at a time.
template <class Distance, class Target>
class ThresholdVisitor {
 public:
  ThresholdVisitor(const BitPairs& pairs, const Target& reducer) : pairs_(pairs), filter_(pairs), reducer_(reducer) {}

  void begin(const Patch& piece) {
    first_row_ = piece.first_row;
    block_ = -1;
  }
  void end() {}

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    if (ranks_columns_ && run.first != block_) {
      block_ = run.first;
      for (int k = 0; k < run.to; ++k) of_columns_[k] = threshold(run.first + k, first_row_);
    }
    const Distance of_row = threshold(run.row, run.first);
    filter_.passing(run, [&](int k) { return std::max(of_row, of_columns_[k]); }).each([&](int k) {
      offer(pairs_, reducer_, run.row, run.first + k, run.overlap(k));
      if (ranks_columns_) of_columns_[k] = threshold(run.first + k, first_row_);
    });
  }

 private:
  Distance threshold(RowNumber row, RowNumber from) const {
    return filter_.threshold(threshold_of(pairs_, reducer_, row, from) + 1);
  }

  PerColumn<Distance> of_columns_{};
  const BitPairs& pairs_;
  Filter<Distance> filter_;
  Target reducer_;
  bool ranks_columns_ = Target::kRanksBothRows && pairs_.one_set;
  std::int64_t first_row_ = 0;
  std::int64_t block_ = -1;
};

}  // namespace everypair::detail::cpu_bits
