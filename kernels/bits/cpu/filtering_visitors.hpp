// What becomes of the pairs that pass a threshold. Each thread has a visitor of its own. In one set, row < column.
#pragma once
#include <atomic>
#include <vector>

#include "everypair/kernels/bits/cpu/filter.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail::cpu_bits {

// Above this many hits in 64 columns, a vector loop over all of them is quicker than a loop over the hits.
inline constexpr std::uint32_t kDenseHits = 12;

// In one set each pair feeds both rows' lists, so columns have gates too.
template <class Distance>
class NeighbourVisitor {
 public:
  NeighbourVisitor(const BitPairs& pairs, const NeighbourLists& lists) : pairs_(pairs), lists_(lists), filter_(pairs) {}

  void begin(const Patch& piece) {
    piece_ = piece;
    row_gates_.resize(piece.end_row - piece.first_row);
    for (std::int64_t i = piece.first_row; i < piece.end_row; ++i) {
      row_gates_[i - piece.first_row] = gate_of(i, piece.first_column);
    }
    gated_block_ = -1;
  }

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    if (pairs_.one_set && run.first != gated_block_) gate_columns(run);
    const Distance gate = row_gates_[run.row - piece_.first_row];
    const Columns columns = filter_.passing(run, [&](int k) { return std::max(gate, column_gates_[k]); });
    if (columns.any()) offer_all(run, columns);
  }

  void end() {}

 private:
  // Rows from `next` on are still to come. They lose a tie with an earlier one, which keeps equal rows out.
  Distance gate_of(std::int64_t row, std::int64_t next) const {
    const NeighbourKey worst = lists_.worst(row);
    const Score end = pairs_.scale.score_of(worst) + (pairs_.scale.row_of(worst) > next ? 1 : 0);
    return filter_.gate(std::min(end, pairs_.max_score + 1));
  }

  void gate_columns(const Run<Distance>& run) {
    for (int k = 0; k < run.to; ++k) column_gates_[k] = gate_of(run.first + k, piece_.first_row);
    gated_block_ = run.first;
  }

  __attribute__((noinline)) void offer_all(const Run<Distance>& run, const Columns& columns) {
    columns.each([&](int k) {
      const std::int64_t j = run.first + k;
      const Score score = pairs_.scale.score(run.overlap(k));
      if (score > pairs_.max_score || !pairs_.has_sites(run.row, j)) return;
      if (offer(run.row, pairs_.scale.key(score, j))) row_gates_[run.row - piece_.first_row] = gate_of(run.row, j);
      if (pairs_.one_set && offer(j, pairs_.scale.key(score, run.row))) column_gates_[k] = gate_of(j, piece_.first_row);
    });
  }

  // As NeighbourLists::offer, without its full fences.
  bool offer(std::int64_t row, NeighbourKey key) const {
    if (key >= lists_.worst(row)) return false;
    const std::atomic_ref<int> lock(lists_.locks[row]);
    while (lock.exchange(1, std::memory_order_acquire) != 0) {
      while (lock.load(std::memory_order_relaxed) != 0) {
      }
    }
    lists_.offer_alone(row, key);
    lock.store(0, std::memory_order_release);
    return true;
  }

  PerColumn<Distance> column_gates_{};
  const BitPairs& pairs_;
  NeighbourLists lists_;
  Filter<Distance> filter_;
  Patch piece_;
  std::vector<Distance> row_gates_;
  std::int64_t gated_block_ = -1;
};

template <class Distance>
class CountVisitor {
 public:
  CountVisitor(const BitPairs& pairs, std::uint32_t* counts)
      : filter_(pairs), counts_(counts), both_sides_(pairs.one_set) {}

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
    add(of_rows_, piece_.first_row);
    add(of_columns_, piece_.first_column);
  }

 private:
  void add(const std::vector<std::uint32_t>& found, std::int64_t first) const {
    for (std::size_t k = 0; k < found.size(); ++k) {
      if (found[k] != 0) Kokkos::atomic_add(counts_ + first + k, found[k]);
    }
  }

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
  ComponentVisitor(const BitPairs& pairs, const Forest& forest) : filter_(pairs), forest_(forest) {}

  void begin(const Patch& /*piece*/) {}
  void end() {}

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    Columns columns = filter_.within_limit(run);
    if (!columns.any()) return;
    RowNumber root = forest_.root(run.row);
    // In a clump nearly every hit already hangs from the row's root. A parent read too early is still an ancestor.
    const RowNumber* const parents = forest_.parents + run.first;
    for (int word = 0; word < run.to / 64; ++word) {
      if (ones_in(columns.words[word]) < kDenseHits) continue;
      alignas(64) std::array<std::uint8_t, 64> joined;
      for (int k = 0; k < 64; ++k) joined[k] = parents[64 * word + k] == root ? 255 : 0;
      columns.words[word] &= ~flags_to_bits(joined.data());
    }
    columns.each([&](int k) {
      if (fresh_load(parents + k) != root) root = forest_.unite(root, run.first + k);
    });
  }

 private:
  Filter<Distance> filter_;
  Forest forest_;
};

// Collects the pairs that pass the limit and whose keys are below a bound.
template <class Distance>
class HitVisitor {
 public:
  HitVisitor(const BitPairs& pairs, const PairKey& bound, const HitBuffer& buffer)
      : pairs_(pairs), filter_(pairs), bound_(bound), buffer_(buffer) {}

  void begin(const Patch& /*piece*/) {}

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    const Distance gate = run.row > bound_.i ? past_ties_ : with_ties_;
    const Columns columns = filter_.passing(run, [gate](int) { return gate; });
    if (columns.any()) collect(run, columns);
  }

  void end() {
    if (size_ > 0) buffer_.append(found_.data(), size_);
    size_ = 0;
  }

 private:
  __attribute__((noinline)) void collect(const Run<Distance>& run, Columns columns) {
    if (buffer_.overflowed()) return;
    filter_.confirm(run, columns);
    const bool bounded = bound_ < last_pair_at(pairs_.max_score);
    columns.each([&](int k) {
      const Hit hit{static_cast<RowNumber>(run.row), static_cast<RowNumber>(run.first + k), run.overlap(k)};
      found_[size_] = hit;
      size_ += !bounded || PairKey{pairs_.scale.score(hit.overlap), hit.i, hit.j} < bound_ ? 1 : 0;
    });
    if (size_ + kBlock > found_.size()) end();
  }

  const BitPairs& pairs_;
  Filter<Distance> filter_;
  PairKey bound_;
  Distance with_ties_ = filter_.gate(bound_.score + 1);
  Distance past_ties_ = filter_.gate(bound_.score);
  HitBuffer buffer_;
  std::array<Hit, 4 * kBlock> found_;
  std::size_t size_ = 0;
};

}  // namespace everypair::detail::cpu_bits
