// Numbers the tiles that a plan leaves. They are listed as stripes, so the list stays linear in the rows.
#pragma once
#include <vector>

#include "everypair/core/tiles.hpp"
#include "everypair/kernels/patch.hpp"

namespace everypair::detail {

class TileList {
 public:
  static constexpr std::int64_t kTileColumns = 16 * Patch::kColumnStep;

  TileList() = default;
  explicit TileList(std::vector<Patch> stripes);

  // Where there is no stripe, one tile is empty.
  std::int64_t count() const { return std::max<std::int64_t>(tiles_before_.back(), 1); }

  // In pairs. Ascends strictly.
  double work_before(std::int64_t tile) const;

  // One for each stripe that the batch touches.
  std::vector<Patch> patches_of(Tiles batch) const;

 private:
  // Past the last tile, the number of stripes.
  std::size_t stripe_of(std::int64_t tile) const;

  std::vector<Patch> stripes_;
  std::vector<std::int64_t> tiles_before_{0};
  std::vector<std::int64_t> pairs_before_{0};
};

}  // namespace everypair::detail
