// Walks a piece of the pair matrix and hands a visitor the distances from each row to each block of columns.
#pragma once
#include <algorithm>
#include <vector>

#include "everypair/kernels/bits/cpu/popcounts.hpp"
#include "everypair/kernels/bits/cpu/prefix_filter.hpp"
#include "everypair/kernels/bits/cpu/sliced_input.hpp"

namespace everypair::detail::cpu_bits {

// The distances of a run are those of columns first + from to first + to; the others may be anything.
template <class Distance>
struct Run {
  std::int64_t row = 0;
  std::int64_t first = 0;
  int from = 0;
  int to = 0;
  PerColumn<Distance> distances{};

  // Similarities only: the set bits of the row and of each column.
  Distance weight = 0;
  const PerColumn<Distance>* weights = nullptr;

  Overlap overlap(int k) const {
    if (weights == nullptr) return {distances[k], 0};
    return {distances[k], (std::uint32_t{weight} + (*weights)[k] - distances[k]) / 2};
  }
};

// One for each thread. Without a sliced input, distances come by popcount.
template <class Distance>
class Scanner {
 public:
  Scanner(const BitPairs& pairs, const SlicedInput<Distance>* sliced, const QueryLists& lists)
      : pairs_(pairs), sliced_(sliced), lists_(lists), prefix_filter_(pairs) {}

  // A piece lies within one strip of rows and starts at a block. The block's planes stay in the cache while the rows'
  // lists pass by. A run in which no pair passes the limit may be left out.
  template <class Visitor>
  void scan(const Patch& piece, Visitor& visitor) {
    const StripLists& lists = select_rows(piece);
    const bool sequences = pairs_.metric == Metric::snp;
    const std::uint32_t* const weights = pairs_.queries.weights;
    visitor.begin(piece);
    for (run_.first = piece.first_column; run_.first < piece.end_column; run_.first += kBlock) {
      const std::int64_t block = run_.first / kBlock;
      run_.to = static_cast<int>(std::min<std::int64_t>(kBlock, piece.end_column - run_.first));
      if (piece.upper && run_.first + run_.to <= piece.first_row) continue;
      if constexpr (requires { &Visitor::visit_block; }) {
        if (sliced_ != nullptr && run_.to == kBlock && (!piece.upper || run_.first >= piece.end_row)) {
          visitor.visit_block(sliced_->slices.planes(block), sliced_->terms[block], lists, rows_);
          continue;
        }
      }
      if (weights != nullptr) run_.weights = &weights_of(block);
      for (const RowList& row : rows_that_may_pass(block, lists)) {
        run_.row = row.row;
        run_.from = piece.upper ? static_cast<int>(std::max<std::int64_t>(run_.row + 1 - run_.first, 0)) : 0;
        if (run_.from >= run_.to) continue;
        if (sliced_ != nullptr) {
          sliced_distances(sliced_->slices.planes(block), sliced_->terms[block], lists, row, sequences, run_.distances);
        } else {
          direct_distances(pairs_, run_.row, run_.first, run_.to, run_.distances);
        }
        if (weights != nullptr) run_.weight = static_cast<Distance>(weights[run_.row]);
        visitor.visit(run_);
      }
    }
    visitor.end();
  }

 private:
  const StripLists& select_rows(const Patch& piece) {
    rows_.clear();
    if (sliced_ == nullptr) {
      for (std::int64_t i = piece.first_row; i < piece.end_row; ++i)
        rows_.push_back({.row = static_cast<RowNumber>(i)});
      return own_lists_;
    }
    if (lists_.strips.empty()) make_own_lists(piece);
    const StripLists& lists = lists_.strips.empty() ? own_lists_ : lists_.strips[piece.first_row / lists_.strip_rows];
    for (const RowList& row : lists.rows) {
      if (piece.first_row <= row.row && row.row < piece.end_row) rows_.push_back(row);
    }
    prefix_filter_.begin_piece(rows_);
    return lists;
  }

  std::span<const RowList> rows_that_may_pass(std::int64_t block, const StripLists& lists) {
    return prefix_filter_.pays() ? prefix_filter_.survivors(sliced_->slices.planes(block), lists, rows_) : rows_;
  }

  void make_own_lists(const Patch& piece) {
    const std::int64_t room = sliced_->slices.room_for_lists(pairs_.queries, piece.first_row, piece.end_row);
    own_offsets_.resize(std::max<std::size_t>(own_offsets_.size(), room));
    own_lists_.offsets = own_offsets_;
    sliced_->slices.list(pairs_.queries, piece.first_row, piece.end_row, own_lists_);
  }

  const PerColumn<Distance>& weights_of(std::int64_t block) {
    if (sliced_ != nullptr) return sliced_->weights[block];
    weigh(pairs_.input.bits, run_.first, run_.to, own_weights_.data());
    return own_weights_;
  }

  Run<Distance> run_;
  PerColumn<Distance> own_weights_{};
  const BitPairs& pairs_;
  const SlicedInput<Distance>* sliced_;
  const QueryLists& lists_;
  PrefixFilter prefix_filter_;
  std::vector<RowList> rows_;
  std::vector<std::uint32_t> own_offsets_;
  StripLists own_lists_;
};

}  // namespace everypair::detail::cpu_bits
