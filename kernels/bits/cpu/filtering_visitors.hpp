// What becomes of the pairs that pass a threshold. Each thread has a visitor of its own. In one set, row < column.
#pragma once
#include <vector>

#include "everypair/kernels/bits/cpu/filter.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail::cpu_bits {

// Above this many hits in 64 columns, a vector loop over all of them is quicker than a loop over the hits.
inline constexpr std::uint32_t kDenseHits = 12;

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

  void begin(const Patch& /*piece*/) { block_ = -1; }
  void end() {}

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    Columns columns = filter_.within_limit(run);
    if (!columns.any()) return;
    RowNumber root = forest_.root(run.row);
    if (run.first != block_) {
      block_ = run.first;
      for (int k = 0; k < run.to; ++k) ancestors_[k] = fresh_load(forest_.parents + run.first + k);
    }
    // In a clump nearly every hit already hangs from the row's root.
    for (int word = 0; word < run.to / 64; ++word) {
      if (ones_in(columns.words[word]) < kDenseHits) continue;
      alignas(64) std::array<std::uint8_t, 64> joined;
      for (int k = 0; k < 64; ++k) joined[k] = ancestors_[64 * word + k] == root ? 255 : 0;
      columns.words[word] &= ~flags_to_bits(joined.data());
    }
    columns.each([&](int k) {
      if (ancestors_[k] != root) ancestors_[k] = root = forest_.unite(root, run.first + k);
    });
  }

 private:
  Filter<Distance> filter_;
  Forest forest_;
  std::int64_t block_ = -1;
  PerColumn<RowNumber> ancestors_{};  // of the block's columns, as this thread last saw them
};

// Collects the pairs that pass the limit and whose keys are below a bound.
template <class Distance>
class HitVisitor {
 public:
  HitVisitor(const BitPairs& pairs, const PairKey& bound, const HitBuffer& buffer)
      : pairs_(pairs), filter_(pairs), bound_(bound), buffer_(buffer) {}

  void begin(const Patch& /*piece*/) {}

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    const Distance threshold = run.row > bound_.i ? past_ties_ : with_ties_;
    const Columns columns = filter_.passing(run, [threshold](int) { return threshold; });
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
  Distance with_ties_ = filter_.threshold(bound_.score + 1);
  Distance past_ties_ = filter_.threshold(bound_.score);
  HitBuffer buffer_;
  std::array<Hit, 4 * kBlock> found_;
  std::size_t size_ = 0;
};

}  // namespace everypair::detail::cpu_bits
