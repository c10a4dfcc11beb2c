// The tiles of the CUDA engine: stripes of rows, each cut into spans of columns and numbered from left to right. Any
// run of tiles is then at most three areas, and long runs hold whole rows.
#pragma once
#include <algorithm>
#include <vector>

#include "everypair/core/tiles.hpp"
#include "everypair/kernels/bits/cuda/area.hpp"

namespace everypair::detail::tensor {

class Stripes {
 public:
  static constexpr std::int64_t kHeight = 256;
  static constexpr std::int64_t kSpan = 1 << 14;

  Stripes(std::int64_t rows, std::int64_t columns, Pairing pairing)
      : rows_(rows), columns_(columns), across_(ceil_div(columns, kSpan)), pairing_(pairing) {}

  std::int64_t across() const { return across_; }
  std::int64_t tiles() const { return ceil_div(rows_, kHeight) * across_; }

  // In pairs. Tiles below the diagonal hold none, and count as a few.
  double work_before(std::int64_t tile) const {
    const auto top = static_cast<double>(tile / across_ * kHeight);
    const auto left = static_cast<double>(tile % across_ * kSpan);
    const double height = std::clamp<double>(static_cast<double>(rows_) - top, 0, kHeight);
    const double rectangle = std::min(top, static_cast<double>(rows_)) * static_cast<double>(columns_);
    if (pairing_ != Pairing::upper) return rectangle + height * left;
    const double few = static_cast<double>(tile) * kHeight * kHeight;
    return top * (static_cast<double>(columns_) - (top - kHeight) / 2) + kHeight * std::max(left - top, 0.0) + few;
  }

  std::vector<Area> areas(Tiles batch) const {
    std::vector<Area> areas;
    while (batch.count() > 0) {
      const std::int64_t stripe = batch.first / across_;
      const std::int64_t span = batch.first % across_;
      const std::int64_t spans = std::min(batch.count(), across_ - span);
      const std::int64_t stripes = spans == across_ ? batch.count() / across_ : 1;
      areas.push_back({up_to(rows_, stripe * kHeight), up_to(rows_, (stripe + stripes) * kHeight),
                       up_to(columns_, span * kSpan), up_to(columns_, (span + spans) * kSpan), pairing_});
      batch.first += stripes * spans;
    }
    return areas;
  }

 private:
  static RowNumber up_to(std::int64_t end, std::int64_t row) { return static_cast<RowNumber>(std::min(end, row)); }

  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t across_;
  Pairing pairing_;
};

}  // namespace everypair::detail::tensor
