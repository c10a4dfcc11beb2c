// Set operations on runs of tiles.
#include "everypair/core/tiles.hpp"

#include <algorithm>

namespace everypair::detail {

TileSet::TileSet(const Array& saved) {
  const auto bounds = saved.as<std::int64_t>();
  for (std::size_t k = 0; k + 1 < bounds.size(); k += 2) add({bounds[k], bounds[k + 1]});
}

void TileSet::add(Tiles tiles) {
  if (tiles.end <= tiles.first) return;
  const auto first = std::partition_point(runs_.begin(), runs_.end(), [&](Tiles run) { return run.end < tiles.first; });
  auto last = first;
  for (; last != runs_.end() && last->first <= tiles.end; ++last) {
    tiles = {std::min(tiles.first, last->first), std::max(tiles.end, last->end)};
  }
  runs_.insert(runs_.erase(first, last), tiles);
}

TileSet TileSet::missing_from(Tiles whole) const {
  TileSet missing;
  for (const Tiles run : runs_) {
    missing.add({whole.first, std::min(run.first, whole.end)});
    whole.first = std::max(whole.first, run.end);
  }
  missing.add(whole);
  return missing;
}

Array TileSet::save() const {
  std::vector<std::int64_t> bounds;
  for (const Tiles run : runs_) bounds.insert(bounds.end(), {run.first, run.end});
  return Array(std::move(bounds));
}

}  // namespace everypair::detail
