// Each run of tiles is a whole search for the rows on both its sides, so the lists are exact after any batch. A run
// that is much less than a block high pays that search's cost for each of its columns with few pairs.
#include "everypair/kernels/bits/cuda/mutual_search.hpp"

#include "everypair/kernels/bits/cuda/stripes.hpp"
#include "everypair/kernels/tile_grid.hpp"

namespace everypair::detail::tensor {
namespace {

constexpr double kLeastSteps = 0x1p30;
constexpr std::int64_t kMostNeighbours = 128;

// Two blocks meet in one batch, which should not take long.
constexpr double kMostBlockSteps = 0x1p42;
constexpr std::int64_t kMostBlockBytes = std::int64_t{3} << 29;

double steps_among(const Scanner& scanner, std::int64_t rows) {
  return static_cast<double>(rows) * static_cast<double>(rows) * scanner.steps();
}

std::int64_t largest_block(const Scanner& scanner, std::int64_t k) {
  for (std::int64_t blocks = 1;; ++blocks) {
    const std::int64_t rows = ceil_div(scanner.pairs().input.rows, blocks * Stripes::kHeight) * Stripes::kHeight;
    if (steps_among(scanner, rows) <= kMostBlockSteps &&
        NeighbourSearch::block_bytes(scanner, k, rows) <= kMostBlockBytes) {
      return rows;
    }
  }
}

}  // namespace

bool MutualSearch::pays(const Scanner& scanner, std::int64_t k) {
  const BitPairs& pairs = scanner.pairs();
  return pairs.one_set && k <= kMostNeighbours && steps_among(scanner, pairs.input.rows) >= kLeastSteps;
}

MutualSearch::MutualSearch(const Scanner& scanner, std::int64_t k)
    : scanner_(scanner), k_(k), block_rows_(largest_block(scanner, k)), of_rows_(scanner, k, block_rows_) {}

std::int64_t MutualSearch::block_tiles() const { return block_rows_ / Stripes::kHeight; }

std::int64_t MutualSearch::tiles() const {
  return triangular(ceil_div(scanner_.pairs().input.rows, block_rows_)) * block_tiles();
}

// In pairs of blocks.
double MutualSearch::work_before(std::int64_t tile) const {
  const std::int64_t pair = tile / block_tiles();
  const std::int64_t diagonals = triangular_root(pair);
  const double share = static_cast<double>(tile % block_tiles()) / static_cast<double>(block_tiles());
  const bool is_diagonal = pair + 1 == triangular(diagonals + 1);
  return static_cast<double>(pair) - 0.5 * static_cast<double>(diagonals) + share * (is_diagonal ? 1 - share / 2 : 1);
}

void MutualSearch::search(Tiles tiles, const PackedLists& lists) {
  const auto row_at = [&](std::int64_t block, std::int64_t stripe) {
    return static_cast<RowNumber>(
        std::min(block * block_rows_ + stripe * Stripes::kHeight, scanner_.pairs().input.rows));
  };
  while (tiles.count() > 0) {
    const std::int64_t later = triangular_root(tiles.first / block_tiles());
    const std::int64_t earlier = tiles.first / block_tiles() - triangular(later);
    const std::int64_t stripe = tiles.first % block_tiles();
    const std::int64_t stripes = std::min(tiles.count(), block_tiles() - stripe);
    const RowNumber first = row_at(earlier, stripe);
    const RowNumber end = row_at(earlier, stripe + stripes);
    if (earlier == later) meet_within(first, end, lists);
    meet_across({first, end, std::max(end, row_at(later, 0)), row_at(later + 1, 0), Pairing::all}, lists);
    tiles.first += stripes;
  }
}

void MutualSearch::meet_within(RowNumber first, RowNumber end, const PackedLists& lists) {
  const Area area{first, end, first, end, Pairing::all};
  if (area.empty()) return;
  const SortedSide rows = of_rows_.begin(area, lists);
  collect(rows, rows, Pairing::upper);
  of_rows_.end(area, lists);
}

void MutualSearch::meet_across(const Area& area, const PackedLists& lists) {
  if (area.empty()) return;
  if (!of_columns_) of_columns_.emplace(scanner_, k_, block_rows_).allocate();
  const Area turned{area.first_column, area.end_column, area.first_row, area.end_row, Pairing::all};
  const SortedSide rows = of_rows_.begin(area, lists);
  collect(rows, of_columns_->begin(turned, lists), Pairing::all);
  of_rows_.end(area, lists);
  of_columns_->end(turned, lists);
}

void MutualSearch::collect(const SortedSide& rows, const SortedSide& columns, Pairing pairing) const {
  const BitPairs& pairs = scanner_.pairs();
  const Area places{0, static_cast<RowNumber>(rows.sorted.count), 0, static_cast<RowNumber>(columns.sorted.count),
                    pairing};
  scanner_.scan<Gather<CollectForBoth>>("everypair::bits::collect_for_both",
                                        {pairs, CoarseScores::of(pairs), {rows, columns}}, places,
                                        {rows.slabs, columns.slabs});
}

}  // namespace everypair::detail::tensor
