// Bounds for short lists before any offer is made, from a sample of the columns.
//
// A list that fills from empty takes about K ln(N / K) insertions, half of them for the first few thousand columns, and
// every rank and part pays those again. Here each lane keeps the least distance that it meets, with no branch. K lanes
// at or below a distance are K different rows, so the bound is certain, whoever does the rest of the job.
#pragma once
#include <vector>

#include "everypair/core/tiles.hpp"
#include "everypair/kernels/bits/cpu/filter.hpp"
#include "everypair/kernels/reducers/neighbour_keys.hpp"
#include "everypair/kernels/tile_grid.hpp"

namespace everypair::detail::cpu_bits {

// Which rows have no bound yet, and the columns to take it from.
class Samples {
 public:
  Samples() = default;

  // A line is `line_rows` rows, and a piece takes `strip_rows` of them against `columns` columns.
  Samples(const BitPairs& pairs, std::int64_t columns, std::int64_t line_rows, std::int64_t strip_rows)
      : pairs_(&pairs),
        columns_(columns),
        line_rows_(line_rows),
        strip_rows_(strip_rows),
        taken_(ceil_div(pairs.queries.rows, line_rows)) {}

  // The pieces for those rows of the batch that no earlier batch had.
  std::vector<Patch> take(const TileGrid& grid, Tiles batch) {
    std::vector<Patch> pieces;
    for (std::int64_t tile = batch.first; columns_ > 0 && tile < batch.end; ++tile) {
      const TilePlace place = grid.place(tile);
      take_line(place.row, pieces);
      if (grid.is_triangle()) take_line(place.column, pieces);
    }
    return pieces;
  }

 private:
  // In one set a row's sample lies round it, which suits rows that are in some order.
  void take_line(std::int64_t line, std::vector<Patch>& pieces) {
    if (taken_[line]) return;
    taken_[line] = true;
    const std::int64_t end = std::min((line + 1) * line_rows_, pairs_->queries.rows);
    const std::int64_t last_start = std::max<std::int64_t>(pairs_->input.rows - columns_, 0);
    for (std::int64_t row = line * line_rows_; row < end; row += strip_rows_) {
      const std::int64_t centred = pairs_->one_set ? row + (strip_rows_ - columns_) / 2 : 0;
      const std::int64_t first = std::clamp<std::int64_t>(centred, 0, last_start) / kBlock * kBlock;
      pieces.push_back({row, std::min(row + strip_rows_, end), first, std::min(first + columns_, pairs_->input.rows)});
    }
  }

  const BitPairs* pairs_ = nullptr;
  std::int64_t columns_ = 0;
  std::int64_t line_rows_ = 0;
  std::int64_t strip_rows_ = 0;
  std::vector<bool> taken_;
};

// Only where a score is the distance, and every pair passes the job's limit.
template <class Distance>
class FirstBoundVisitor {
 public:
  FirstBoundVisitor(const BitPairs& pairs, std::int64_t k, NeighbourKey* bounds)
      : pairs_(pairs), k_(k), bounds_(bounds) {}

  void begin(const Patch& piece) {
    piece_ = piece;
    PerColumn<Distance> none;
    none.fill(kNone);
    least_.assign(piece.end_row - piece.first_row, none);
  }

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    Distance* __restrict const least = least_[run.row - piece_.first_row].data();
    const auto own = static_cast<std::uint64_t>(pairs_.one_set ? run.row - run.first : kBlock);
    const Distance without_own = least[own % kBlock];
    if (run.to == kBlock) {
      for (int k = 0; k < kBlock; ++k) least[k] = std::min(least[k], run.distances[k]);
    } else {
      for (int k = 0; k < run.to; ++k) least[k] = std::min(least[k], run.distances[k]);
    }
    if (own < kBlock) least[own] = without_own;
  }

  void end() {
    for (std::int64_t row = piece_.first_row; row < piece_.end_row; ++row) {
      const Distance distance = kth(least_[row - piece_.first_row]);
      if (distance != kNone)
        bounds_[row] = PackedKeys::of(pairs_.scale).key(distance, static_cast<RowNumber>(piece_.end_column));
    }
  }

 private:
  static constexpr Distance kNone = std::numeric_limits<Distance>::max();  // above any distance

  // Settles a bit at a time, from the highest, since branches on the counts could not be foreseen.
  Distance kth(const PerColumn<Distance>& least) const {
    Distance found = 0;
    for (int bit = std::numeric_limits<Distance>::digits - 1; bit >= 0; --bit) {
      const auto tried = static_cast<Distance>(found | Distance{1} << bit);
      PerColumn<std::uint8_t> above;
      for (int k = 0; k < kBlock; ++k) above[k] = least[k] >= tried ? 255 : 0;
      int below = kBlock;
      for (int word = 0; word < Columns::kWords; ++word) below -= std::popcount(flags_to_bits(&above[64 * word]));
      found |= static_cast<Distance>(Distance{below < k_} << bit);
    }
    return found;
  }

  const BitPairs& pairs_;
  std::int64_t k_;
  NeighbourKey* bounds_;
  Patch piece_;
  std::vector<PerColumn<Distance>> least_;
};

}  // namespace everypair::detail::cpu_bits
