// Cuts the pairs of points into tiles, and tiles or a patch into the blocks that kernels take. All go by places.
#pragma once
#include "everypair/kernels/patch.hpp"
#include "everypair/kernels/tile_grid.hpp"

namespace everypair::detail::points {

inline constexpr int kBlockRows = 128;
inline constexpr int kBlockColumns = 256;

EVERYPAIR_FUNCTION bool is_empty(const Patch& patch) {
  return patch.first_row >= patch.end_row || patch.first_column_of(patch.first_row) >= patch.end_column;
}

// Tiles are numbered in rounds, each of which brings every row about as many new partners, so that the thresholds of
// all rows tighten together wherever a rank starts. With queries a round is a column of tiles. Within one set it is a
// diagonal that wraps round, as in a round-robin tournament.
struct RoundRobin {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t height;  // of a tile
  std::int64_t width;
  bool one_set;

  EVERYPAIR_FUNCTION std::int64_t round_tiles() const { return ceil_div(rows, height); }
  std::int64_t round_partners() const { return one_set ? 2 * width : width; }
  std::int64_t count() const { return one_set ? triangular(round_tiles()) : round_tiles() * ceil_div(columns, width); }

  EVERYPAIR_FUNCTION Patch tile(std::int64_t number) const {
    const std::int64_t length = round_tiles();
    TilePlace place{number % length, number / length};
    if (one_set) {
      place.column += place.row;
      if (place.column >= length) place = {place.column - length, place.row};
    }
    return {place.row * height, lesser((place.row + 1) * height, rows), place.column * width,
            lesser((place.column + 1) * width, columns), one_set};
  }
};

// A run of blocks. Each lies within one cell of a grid of kBlockRows by kBlockColumns, and some are empty. They are
// numbered down bands of rows, so that those which run together share their rows and columns in a cache.
class Blocks {
 public:
  Blocks(const RoundRobin& tiles, std::int64_t first_tile, std::int64_t end_tile) : tiles_(tiles), of_tiles_(true) {
    cut({0, tiles.height, 0, tiles.width});
    first_ = first_tile * count_;
    count_ *= end_tile - first_tile;
  }

  explicit Blocks(const Patch& patch) : patch_(patch) {
    patch_.first_column = patch.first_column_of(patch.first_row);
    cut(patch_);
  }

  EVERYPAIR_FUNCTION std::int64_t count() const { return count_; }

  Blocks run(std::int64_t first, std::int64_t count) const {
    Blocks some = *this;
    some.first_ += first;
    some.count_ = count;
    return some;
  }

  EVERYPAIR_FUNCTION Patch operator[](std::int64_t n) const {
    n += first_;
    const Patch whole = of_tiles_ ? tiles_.tile(n / of_whole_) : patch_;
    if (of_tiles_) n %= of_whole_;
    const std::int64_t line = n / band_;
    const std::int64_t top = (whole.first_row / kBlockRows + line / across_ * band_ + n % band_) * kBlockRows;
    const std::int64_t left = (whole.first_column / kBlockColumns + line % across_) * kBlockColumns;
    return {greater(top, whole.first_row), lesser(top + kBlockRows, whole.end_row), greater(left, whole.first_column),
            lesser(left + kBlockColumns, whole.end_column), whole.upper};
  }

  // A block is cut into strips of kRows, and these are numbered through.
  template <int kRows>
  EVERYPAIR_FUNCTION Patch strip(std::int64_t n) const {
    constexpr int kStrips = kBlockRows / kRows;
    Patch block = (*this)[n / kStrips];
    const std::int64_t top = block.first_row / kBlockRows * kBlockRows + n % kStrips * kRows;
    block.first_row = greater(block.first_row, top);
    block.end_row = lesser(block.end_row, top + kRows);
    return block;
  }

 private:
  static constexpr std::int64_t kMostBand = 16;

  void cut(const Patch& whole) {
    const std::int64_t down = ceil_div(whole.end_row, kBlockRows) - whole.first_row / kBlockRows;
    const std::int64_t bands = ceil_div(down, kMostBand);
    band_ = ceil_div(down, bands);
    across_ = greater(ceil_div(whole.end_column, kBlockColumns) - whole.first_column / kBlockColumns, 0);
    count_ = of_whole_ = bands * band_ * across_;
  }

  RoundRobin tiles_{};
  Patch patch_;
  bool of_tiles_ = false;
  std::int64_t band_ = 1;
  std::int64_t across_ = 0;
  std::int64_t of_whole_ = 0;  // blocks in a tile or the patch
  std::int64_t first_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace everypair::detail::points
