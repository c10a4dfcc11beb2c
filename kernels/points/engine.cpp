// Sizes of tiles and batches, and the choice between the filter and the direct loop.
#include "everypair/kernels/points/engine.hpp"

#include <algorithm>
#include <bit>

namespace everypair::detail::points {
namespace {

// A term is one dimension of one pair.
constexpr double kTermsToRepayPacking = kOnHost ? 0x1p22 : 0x1p27;
constexpr std::int64_t kLeastFilteredDimensions = kOnHost ? 8 : 1;

// A few milliseconds of the direct loop, for a GPU or one thread. The filter is so many times as quick.
constexpr std::int64_t kDirectTerms = kOnHost ? 1 << 25 : std::int64_t{1} << 34;
constexpr std::int64_t kFilterGain = kOnHost ? 8 : 256;

constexpr std::int64_t kMostDirectBlocks = 1 << 22;

// The same in every build. A tile's width is a hundredth of the input, since a sample of that size comes first.
RoundRobin tiles_of(const Pairs& pairs) {
  std::int64_t side =
      std::clamp<std::int64_t>(std::bit_floor(std::uint64_t(pairs.input.rows / 96)), kBlockColumns, 4096);
  while (side * side * pairs.dimensions > std::int64_t{1} << 32) side /= 2;
  const std::int64_t down = ceil_div(pairs.queries.rows, side);
  const std::int64_t height = ceil_div(ceil_div(pairs.queries.rows, down), kBlockRows) * kBlockRows;
  return {pairs.queries.rows, pairs.input.rows, pairs.one_set ? side : height, side, pairs.one_set};
}

bool filtering_pays(const EngineSetup& setup, std::int64_t neighbours) {
  const Pairs& pairs = setup.pairs;
  if (setup.loops.filter == nullptr || !has_filter(pairs.metric) || is_one_of<DenseValues>(setup.kind)) return false;
  if (!pairs.space.is_open()) return false;
  if (setup.filters_any_size) return true;
  const double terms =
      static_cast<double>(pairs.queries.rows * pairs.input.rows) * static_cast<double>(pairs.dimensions);
  // A GPU's launches would take longer than its direct loop reads the input.
  const bool has_enough_queries = pairs.queries.rows > kFewQueries || (kOnHost && setup.packed_input);
  return has_enough_queries && terms >= kTermsToRepayPacking && pairs.dimensions >= kLeastFilteredDimensions &&
         neighbours <= pairs.input.rows / 64;
}

}  // namespace

PointEngine::PointEngine(const EngineSetup& setup)
    : device_(setup.device), pairs_(setup.pairs), loops_(setup.loops), tiles_(tiles_of(pairs_)) {
  const auto* lists = std::get_if<WideLists>(&setup.kind);
  const std::int64_t neighbours = lists != nullptr ? lists->k : 0;
  if (filtering_pays(setup, neighbours)) {
    filtering_.emplace(device_, pairs_, loops_, tiles_, neighbours, setup.packed_input);
  }
}

void PointEngine::load() {
  if (filtering_) filtering_->allocate();
}

EnginePlan PointEngine::plan() {
  if (filtering_) filtering_->pack();
  const std::int64_t terms = kDirectTerms * (kOnHost ? device_.concurrency() : 1) * (filtering_ ? kFilterGain : 1);
  const std::int64_t pairs_at_once = terms / (pairs_.dimensions + 16);
  // A query's pair takes longer to fetch than to compute.
  const std::int64_t tile_pairs = std::min(tiles_.height, pairs_.queries.rows + 4) * tiles_.width;
  return {.kernel = filtering_ ? filtering_->name() : loops_.name,
          .tiles = tiles_.count(),
          .first_batch = pairs_at_once / tile_pairs + 1,
          .tiling = "points, " + std::to_string(tiles_.height) + " by " + std::to_string(tiles_.width),
          .stripe_rows = ceil_div(pairs_at_once / pairs_.input.rows + 1, kBlockRows) * kBlockRows};
}

void PointEngine::run(const Region& region, const Reducer& reducer) {
  const AnyReducer target(reducer);
  if (filtering_ && target.kind == AnyReducer::Kind::lists) return filtering_->find_neighbours(region.tiles, target);
  if (region.tiles.count() > 0) run_blocks(Blocks(tiles_, region.tiles.first, region.tiles.end), target);
  for (const Patch& patch : region.patches) run_blocks(Blocks(patch), target);
}

void PointEngine::run_blocks(const Blocks& blocks, const AnyReducer& reducer) {
  if (filtering_) return filtering_->run(blocks, reducer);
  for (std::int64_t first = 0; first < blocks.count(); first += kMostDirectBlocks) {
    loops_.direct(device_, {pairs_, reducer, blocks.run(first, std::min(kMostDirectBlocks, blocks.count() - first))});
  }
}

void PointEngine::flush(const Reducer& reducer) {
  if (filtering_) filtering_->flush(AnyReducer(reducer));
}

}  // namespace everypair::detail::points
