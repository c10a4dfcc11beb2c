// Walks a piece of the pair matrix and hands a visitor the distances from each row to each block of columns.
#pragma once
#include <algorithm>
#include <vector>

#include "everypair/kernels/bits/cpu/popcounts.hpp"
#include "everypair/kernels/bits/cpu/prepared.hpp"

namespace everypair::detail::cpu_bits {

// The distances of a run are those of columns first + from to first + to; the others may be anything.
template <class Distance>
struct Run {
  std::int64_t row = 0;
  std::int64_t first = 0;
  int from = 0;
  int to = 0;
  PerColumn<Distance> distances{};

  // Tanimoto only: the set bits of the row and of each column.
  Distance weight = 0;
  const PerColumn<Distance>* weights = nullptr;

  Overlap overlap(int k) const {
    if (weights == nullptr) return {distances[k], 0};
    return {distances[k], (std::uint32_t{weight} + (*weights)[k] - distances[k]) / 2};
  }
};

// One for each thread.
template <class Distance>
class Scanner {
 public:
  Scanner(const BitPairs& pairs, const Prepared<Distance>& prepared) : pairs_(pairs), prepared_(prepared) {}

  // A piece lies within one strip of rows and starts at a block. The block's planes stay in the cache while the rows'
  // lists pass by.
  template <class Visitor>
  void scan(const Patch& piece, Visitor& visitor) {
    const StripLists& lists = select_rows(piece);
    const bool sequences = pairs_.metric == Metric::snp;
    visitor.begin(piece);
    for (run_.first = piece.first_column; run_.first < piece.end_column; run_.first += kBlock) {
      const std::int64_t block = run_.first / kBlock;
      run_.to = static_cast<int>(std::min<std::int64_t>(kBlock, piece.end_column - run_.first));
      if (piece.upper && run_.first + run_.to <= piece.first_row) continue;
      if constexpr (requires { &Visitor::visit_block; }) {
        if (prepared_.slices && run_.to == kBlock && (!piece.upper || run_.first >= piece.end_row)) {
          visitor.visit_block(prepared_.slices->planes(block), prepared_.terms[block], lists, rows_);
          continue;
        }
      }
      if (pairs_.metric == Metric::tanimoto) run_.weights = &weights_of(block);
      for (const RowList& row : rows_) {
        run_.row = row.row;
        run_.from = piece.upper ? static_cast<int>(std::max<std::int64_t>(run_.row + 1 - run_.first, 0)) : 0;
        if (run_.from >= run_.to) continue;
        if (prepared_.slices) {
          sliced_distances(prepared_.slices->planes(block), prepared_.terms[block], lists, row, sequences,
                           run_.distances);
        } else {
          direct_distances(pairs_, run_.row, run_.first, run_.to, run_.distances);
        }
        run_.weight = row_weights_[run_.row - piece.first_row];
        visitor.visit(run_);
      }
    }
    visitor.end();
  }

 private:
  const StripLists& select_rows(const Patch& piece) {
    row_weights_.resize(piece.end_row - piece.first_row);
    if (pairs_.metric == Metric::tanimoto) {
      weigh(pairs_.queries.bits, piece.first_row, std::ssize(row_weights_), row_weights_.data());
    }
    rows_.clear();
    if (!prepared_.slices) {
      for (std::int64_t i = piece.first_row; i < piece.end_row; ++i)
        rows_.push_back({.row = static_cast<RowNumber>(i)});
      return own_lists_;
    }
    if (prepared_.strips.empty()) make_own_lists(piece);
    const StripLists& lists =
        prepared_.strips.empty() ? own_lists_ : prepared_.strips[piece.first_row / prepared_.strip_rows];
    for (const RowList& row : lists.rows) {
      if (piece.first_row <= row.row && row.row < piece.end_row) rows_.push_back(row);
    }
    return lists;
  }

  void make_own_lists(const Patch& piece) {
    const std::int64_t room = prepared_.slices->room_for_lists(piece.first_row, piece.end_row);
    own_offsets_.resize(std::max<std::size_t>(own_offsets_.size(), room));
    own_lists_.offsets = own_offsets_;
    prepared_.slices->list(piece.first_row, piece.end_row, own_lists_);
  }

  const PerColumn<Distance>& weights_of(std::int64_t block) {
    if (prepared_.slices) return prepared_.weights[block];
    weigh(pairs_.input.bits, run_.first, run_.to, own_weights_.data());
    return own_weights_;
  }

  Run<Distance> run_;
  PerColumn<Distance> own_weights_{};
  const BitPairs& pairs_;
  const Prepared<Distance>& prepared_;
  std::vector<RowList> rows_;
  std::vector<Distance> row_weights_;
  std::vector<std::uint32_t> own_offsets_;
  StripLists own_lists_;
};

}  // namespace everypair::detail::cpu_bits
