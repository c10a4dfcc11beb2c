// Finds a tile's stripe by bisection.
#include "everypair/plan/tile_list.hpp"

#include <algorithm>

namespace everypair::detail {

TileList::TileList(std::vector<Patch> stripes) : stripes_(std::move(stripes)) {
  for (const Patch& stripe : stripes_) {
    const std::int64_t columns = stripe.end_column - stripe.first_column;
    tiles_before_.push_back(tiles_before_.back() + ceil_div(columns, kTileColumns));
    pairs_before_.push_back(pairs_before_.back() + columns * (stripe.end_row - stripe.first_row));
  }
}

std::size_t TileList::stripe_of(std::int64_t tile) const {
  return std::ranges::upper_bound(tiles_before_, tile) - tiles_before_.begin() - 1;
}

double TileList::work_before(std::int64_t tile) const {
  constexpr std::int64_t kSetUp = 1 << 12;  // of a tile, in pairs
  const std::size_t stripe = stripe_of(tile);
  const std::int64_t rows = stripe < stripes_.size() ? stripes_[stripe].end_row - stripes_[stripe].first_row : 0;
  return static_cast<double>(pairs_before_[stripe] + (tile - tiles_before_[stripe]) * kTileColumns * rows +
                             tile * kSetUp);
}

std::vector<Patch> TileList::patches_of(Tiles batch) const {
  std::vector<Patch> patches;
  for (std::size_t n = stripe_of(batch.first); n < stripes_.size() && tiles_before_[n] < batch.end; ++n) {
    Patch& patch = patches.emplace_back(stripes_[n]);
    patch.end_column = std::min(patch.end_column, patch.first_column + (batch.end - tiles_before_[n]) * kTileColumns);
    patch.first_column += std::max<std::int64_t>(batch.first - tiles_before_[n], 0) * kTileColumns;
  }
  return patches;
}

}  // namespace everypair::detail
