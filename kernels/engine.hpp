// The loops of a pair source: they meet the pairs of some tiles or patches, and feed a reducer.
#pragma once
#include <optional>
#include <span>
#include <string>

#include "everypair/core/tiles.hpp"
#include "everypair/kernels/reducers/hit_sort.hpp"
#include "everypair/kernels/reducers/reducer.hpp"

namespace everypair::detail {

struct EnginePlan {
  std::string kernel;

  // Work by tiles. They must not depend on threads or ranks. `tiling` holds whatever gives their numbers a meaning
  // (sizes, order of the rows, each pair once or twice), so that a checkpoint or part of another tiling is refused.
  std::int64_t tiles = 0;
  std::int64_t first_batch = 1;
  std::string tiling;
  bool is_tile_plan = false;  // a checkpoint then says so, since one that does not must resume on the engine's grid

  // Work by patches: how many rows against all columns fill the hardware for a few milliseconds.
  std::int64_t stripe_rows = 1;
  std::int64_t row_cost = 0;  // what a row takes besides its pairs, in pairs; every build must find the same
};

// Some of the engine's own tiles, or else a list of patches. DenseValues always come with patches, and so do the Hits
// of bits. The reducers that do not go by the limit alone never do.
struct Region {
  Tiles tiles;
  std::span<const Patch> patches{};

  static Region of(const Patch& patch) { return {{}, {&patch, 1}}; }
};

// Both sides have at least one row. Calls come from one thread, and may return before their kernels end.
class Engine {
 public:
  virtual ~Engine() = default;

  // What `load` and `plan` will allocate on the device.
  virtual std::int64_t bytes() const { return 0; }

  // Allocates. Not timed.
  virtual void load() {}

  // Packs, weighs and sorts. Timed.
  virtual EnginePlan plan() = 0;

  // As Job::work_before.
  virtual double work_before(std::int64_t tile) const { return static_cast<double>(tile); }

  // Each pair belongs to one tile, and a tile has no more than 2^32 pairs. After a buffer overflowed, the same region
  // may come again.
  virtual void run(const Region& region, const Reducer& reducer) = 0;

  // Feeds the reducer the pairs that `run` held back, in the hope that better ones would displace them.
  virtual void flush(const Reducer& /*reducer*/) {}

  // As Job::pairs_evaluated.
  virtual std::optional<std::uint64_t> pairs_evaluated() const { return std::nullopt; }

  // As `sort_by_place`, which an engine may better.
  virtual const Hit* sort_hits(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) {
    return sort_by_place(device, patch, hits, spare, count);
  }
};

}  // namespace everypair::detail
