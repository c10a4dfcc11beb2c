// What stands round a formula's loop over listed pairs, to make it a search: the list before, and a reducer after.
#pragma once
#include "everypair/kernels/points/tiles.hpp"
#include "everypair/kernels/reducers/any_reducer.hpp"
#include "everypair/kernels/skips.hpp"
#include "everypair/kernels/sum/work.hpp"

namespace everypair::detail::points {

// Takes `terms` of each row's values, from `first` on, into a formula's layout.
struct PackFormulaTerms {
  const double* first;
  std::int64_t width;
  int terms;
  TermLayout layout;
  double* packed;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    for (int term = 0; term < terms; ++term) packed[layout.place(row, term, terms)] = first[row * width + term];
  }
};

struct FormulaPairs {
  static constexpr std::uint64_t kNoPair = ~std::uint64_t{0};

  bool each_pair_once = false;

  // A symmetric formula may still round differently in its two orders, so the row that comes first in the input is
  // always its i. Where rows have been reordered, row n has its place in the input at numbers[n * width].
  const double* numbers = nullptr;
  std::int64_t width = 0;
  RowNumber first_query =
      0;  // above 0 where the queries are other rows of the same set, and their terms follow the input's

  ScoreScale scale;
  Score max_score = 0;
  Skips skips;
  std::uint64_t* first_nan = nullptr;  // as a `pair_index`

  EVERYPAIR_FUNCTION ListedPair listed(RowNumber i, RowNumber j) const {
    i += first_query;
    const bool is_reversed = numbers != nullptr ? numbers[j * width] < numbers[i * width] : j < i;
    return (each_pair_once || first_query > 0) && is_reversed ? ListedPair{j, i} : ListedPair{i, j};
  }

  EVERYPAIR_FUNCTION void offer(const AnyReducer& reducer, RowNumber i, RowNumber j, double value) const {
    if (numbers != nullptr && first_query == 0 && i == j) value = 0;  // no job on a subset reads it
    const Score score = scale.score(value);
    const bool is_nan = value != value;
    if (score > max_score && !is_nan) return;
    if (skips.any && reducer.kind != AnyReducer::Kind::values && skips.contains(i, j)) return;
    if (!is_nan) return reducer.take({i, j, each_pair_once, value + 0.0, score});
    if (pair_index(i, j) < fresh_load(first_nan)) Kokkos::atomic_fetch_min(first_nan, pair_index(i, j));
  }
};

// The portable kernels, with a thread for each of `height` x kBlockColumns places of a block. Bound by memory.
struct FormulaBlocks {
  FormulaPairs pairs;
  Blocks blocks;
  std::int64_t height;

  // False for a place outside the block.
  EVERYPAIR_FUNCTION bool find(std::int64_t n, RowNumber& i, RowNumber& j) const {
    const Patch block = blocks[n / kBlockColumns / height];
    i = static_cast<RowNumber>(block.first_row + n / kBlockColumns % height);
    j = static_cast<RowNumber>(block.first_column + n % kBlockColumns);
    return i < block.end_row && j >= block.first_column_of(i) && j < block.end_column;
  }
};

struct ListFormulaPairs {
  FormulaBlocks places;
  ListedPair* listed;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    RowNumber i = 0;
    RowNumber j = 0;
    listed[n] = places.find(n, i, j) ? places.pairs.listed(i, j) : ListedPair{0, 0};
  }
};

struct OfferFormulaValues {
  FormulaBlocks places;
  AnyReducer reducer;
  const double* values;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    RowNumber i = 0;
    RowNumber j = 0;
    if (places.find(n, i, j) && !reducer.overflowed()) places.pairs.offer(reducer, i, j, values[n]);
  }
};

}  // namespace everypair::detail::points
