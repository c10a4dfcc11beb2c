// Numbers the tiles of a lower triangle or a rectangle so that any run of numbers is a compact block.
#pragma once
#include <cmath>
#include <cstdint>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail {

// In units of tiles. In a triangle, column <= row.
struct TilePlace {
  std::int64_t row;
  std::int64_t column;
};

EVERYPAIR_FUNCTION std::int64_t triangular(std::int64_t n) { return n * (n + 1) / 2; }

// The largest n with triangular(n) <= count. The square root is only a first guess.
EVERYPAIR_FUNCTION std::int64_t triangular_root(std::int64_t count) {
  auto n = static_cast<std::int64_t>(std::sqrt(2.0 * static_cast<double>(count)));
  while (triangular(n) > count) --n;
  return n;
}

// Rows of tiles are grouped into bands, and a band is numbered column by column; in a triangle its diagonal corner
// comes last, row by row. With about 32 bands, a thousandth of the tiles touches about a twentieth of the rows.
class TileGrid {
 public:
  TileGrid() = default;
  static TileGrid triangle(std::int64_t rows) { return triangle(rows, usual_band(rows)); }
  static TileGrid triangle(std::int64_t rows, std::int64_t band) { return {rows, rows, band, true}; }
  static TileGrid rectangle(std::int64_t rows, std::int64_t columns) {
    return {rows, columns, usual_band(rows), false};
  }

  EVERYPAIR_FUNCTION std::int64_t rows() const { return rows_; }
  EVERYPAIR_FUNCTION std::int64_t columns() const { return columns_; }
  EVERYPAIR_FUNCTION bool is_triangle() const { return triangle_; }
  EVERYPAIR_FUNCTION std::int64_t count() const { return before(rows_); }

  EVERYPAIR_FUNCTION TilePlace place(std::int64_t tile) const {
    const std::int64_t top = band_top(tile);
    const std::int64_t height = band_height(top);
    const std::int64_t offset = tile - before(top);
    if (!triangle_ || offset < top * height) return {top + offset % height, offset / height};
    const std::int64_t in_corner = offset - top * height;
    const std::int64_t row = triangular_root(in_corner);
    return {top + row, top + in_corner - triangular(row)};
  }

  EVERYPAIR_FUNCTION std::int64_t number(TilePlace place) const {
    const std::int64_t top = place.row / band_ * band_;
    const std::int64_t height = band_height(top);
    if (!triangle_ || place.column < top) return before(top) + place.column * height + place.row - top;
    return before(top) + top * height + triangular(place.row - top) + place.column - top;
  }

  // The pairs in the tiles before `tile`, in whole tiles, where the matrix ends at `rows` and `columns` of them. A tile
  // counts a little more, for its set-up, so this rises even where tiles are all but empty.
  double area_before(std::int64_t tile, double rows, double columns) const {
    constexpr double kSetUp = 1.0 / 256;
    const auto within = [](std::int64_t line, double end) { return std::fmin(static_cast<double>(line), end); };
    const TilePlace next = tile < count() ? place(tile) : TilePlace{rows_, 0};
    const std::int64_t top = tile < count() ? band_top(tile) : rows_;
    const double above = within(top, rows);
    const double band = within(top + band_height(top), rows) - above;
    const double down = within(next.row, rows) - above;
    const double left = within(next.column, columns);
    const double earlier = kSetUp * static_cast<double>(tile) + above * (triangle_ ? above / 2 : columns);
    if (!triangle_ || next.column < top)
      return earlier + band * left + down * (within(next.column + 1, columns) - left);
    return earlier + band * above + down * down / 2 + (within(next.row + 1, rows) - above - down) * (left - above);
  }

  // How often the tiles before `tile` go on to other rows or columns: by a band's height where one starts, and by one
  // at each column outside the corner.
  std::int64_t lines_entered_before(std::int64_t tile) const {
    if (tile == 0) return 0;
    const std::int64_t top = band_top(tile - 1);
    const std::int64_t height = band_height(top);
    const std::int64_t bands = top / band_;
    const std::int64_t earlier_columns = triangle_ ? band_ * triangular(bands - 1) : bands * columns_;
    const std::int64_t columns = (tile - 1 - before(top)) / height + 1;
    return top + height + earlier_columns + (triangle_ && columns > top ? top : columns);
  }

 private:
  static constexpr std::int64_t kBands = 32;
  static constexpr std::int64_t kLeastBand = 64;

  static std::int64_t usual_band(std::int64_t rows) { return rows / kBands > kLeastBand ? rows / kBands : kLeastBand; }

  TileGrid(std::int64_t rows, std::int64_t columns, std::int64_t band, bool triangle)
      : rows_(rows), columns_(columns), band_(band), triangle_(triangle) {}

  EVERYPAIR_FUNCTION std::int64_t band_top(std::int64_t tile) const {
    return (triangle_ ? triangular_root(tile) : tile / columns_) / band_ * band_;
  }
  EVERYPAIR_FUNCTION std::int64_t before(std::int64_t row) const {
    return triangle_ ? triangular(row) : row * columns_;
  }
  EVERYPAIR_FUNCTION std::int64_t band_height(std::int64_t top) const {
    return rows_ - top < band_ ? rows_ - top : band_;
  }

  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::int64_t band_ = kLeastBand;
  bool triangle_ = false;
};

}  // namespace everypair::detail
