// Cuts a walk into patches, and rows into tiles.
#include "everypair/jobs/search/stream.hpp"

#include <algorithm>

#include "everypair/kernels/points/tree/hilbert.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kHitsAtOnce = 1 << 22;
constexpr std::int64_t kMostQueriesInPieces = 1 << 14;
constexpr std::int64_t kPieceColumns = 16 * PairWalk::kStep;

}  // namespace

bool PairWalk::done() const {
  return (upper && row >= columns - 1) || row > end_row || (row == end_row && column >= end_column);
}

Patch PairWalk::next(std::int64_t pairs) const {
  Patch patch{row, row + 1, column, row == end_row ? end_column : columns, upper};
  const std::int64_t first = patch.first_column_of(row);
  if (patch.end_column - first > pairs) {
    patch.end_column = (first + pairs) / kStep * kStep;
  } else if (column == 0 && row < end_row) {
    patch.end_row = std::min(row + pairs / (columns - first), upper ? std::min(end_row, columns - 1) : end_row);
  }
  return patch;
}

void PairWalk::pass(const Patch& patch) {
  if (patch.end_column == columns) row = patch.end_row;
  column = patch.end_column == columns ? 0 : patch.end_column;
}

RowTiles::RowTiles(const Comparison& comparison, bool square)
    : whole_{0, comparison.rows().count(), 0, comparison.input.count(), comparison.meets_each_pair_once() && !square},
      pairs_(comparison.pairs()),
      pieces_(comparison.queries && whole_.end_row <= kMostQueriesInPieces ? ceil_div(whole_.end_column, kPieceColumns)
                                                                           : 1) {}

Plan RowTiles::plan(const EnginePlan& of_engine) {
  row_cost_ = of_engine.row_cost;
  return {whole_.end_row * pieces_, std::clamp<std::int64_t>(of_engine.stripe_rows, 1, whole_.end_row) * pieces_,
          static_cast<std::uint64_t>(pairs_), of_engine.kernel};
}

std::string RowTiles::tiling() const {
  return row_cost_ == 0 ? "rows" : "rows, each as " + std::to_string(row_cost_) + " pairs";
}

double RowTiles::work_before(std::int64_t tile) const {
  const std::int64_t row = tile / pieces_;
  return static_cast<double>(pairs_before(row, tile % pieces_ * kPieceColumns) + tile) +
         static_cast<double>(row) * static_cast<double>(row_cost_);
}

PairWalk RowTiles::walk_of(Tiles batch) const {
  return {.columns = whole_.end_column,
          .upper = whole_.upper,
          .row = batch.first / pieces_,
          .column = batch.first % pieces_ * kPieceColumns,
          .end_row = batch.end / pieces_,
          .end_column = batch.end % pieces_ * kPieceColumns};
}

std::int64_t RowTiles::pairs_before(std::int64_t row, std::int64_t column) const {
  return whole_.pairs_before(row) + std::max<std::int64_t>(column - whole_.first_column_of(row), 0);
}

// The rows of a patch share a tree's leaves only where they are a fair share of all rows.
std::int64_t HitFinder::capacity(const Comparison& comparison) {
  const bool may_have_tree = comparison.input.has_points() && comparison.width() <= points::kMostTreeDimensions;
  constexpr std::int64_t kTimes = kOnHost ? 1 : 3;  // a GPU takes nearly as long over a sparse patch as over all
  const std::int64_t roomy =
      std::clamp(may_have_tree ? 8 * kTimes * comparison.rows().count() : 0, kHitsAtOnce, 4 * kTimes * kHitsAtOnce);
  return std::max(std::min(comparison.buffer.value_or(roomy), comparison.pairs()), PairWalk::kStep);
}

HitFinder::HitFinder(const Device& device, const Comparison& comparison)
    : device_(device),
      hits_(device.allocate<Hit>("search::hits", capacity(comparison))),
      spare_(device.allocate<Hit>("search::spare_hits", hits_.size())),
      count_(device.allocate<std::uint64_t>("search::found", 1)) {}

std::span<const Hit> HitFinder::next(PairSource& source, PairWalk& walk) {
  const std::int64_t room = hits_.size();
  while (true) {
    const Patch patch = walk.next(pairs_at_once_);
    device_.clear(count_);
    source.run(Region::of(patch), Hits{{hits_.data(), static_cast<std::uint64_t>(room), count_.data()}, {patch}});
    std::uint64_t found = 0;
    device_.copy(&found, Place::host, count_.data(), Place::device, 1);
    const auto count = static_cast<std::int64_t>(found);
    if (count > room) {
      // A source that stopped early has not said by how much.
      pairs_at_once_ = std::max(patch.pairs() / std::max<std::int64_t>(2 * count / room, 4), room);
      continue;
    }
    if (3 * count < room) pairs_at_once_ = std::max(pairs_at_once_, 2 * patch.pairs());
    walk.pass(patch);
    if (count == 0) return {};
    return {source.sort_hits(device_, patch, hits_.data(), spare_.data(), count), static_cast<std::size_t>(count)};
  }
}

std::span<const Hit> HitFinder::on_host(std::span<const Hit> hits) {
  device_.fence();
  if (kOnHost) return hits;
  copy_.resize(hits.size());
  device_.copy(copy_.data(), Place::host, hits.data(), Place::device, std::ssize(hits));
  return copy_;
}

StreamJob::StreamJob(const Context& context, const Comparison& comparison, const Reducer& kind, bool square,
                     State options)
    : SearchJob(device_of(context), comparison, kind, std::move(options)), tiles_(comparison, square) {}

Plan StreamJob::plan() {
  Plan plan = tiles_.plan(source_->plan());
  tiling_ = tiles_.tiling();
  return plan;
}

void StreamJob::allocate_columns(std::int64_t records) {
  for (const Field& field : shape_.fields)
    columns_.push_back(device_.allocate("search::" + field.name, field.type, records));
}

void StreamJob::write_columns(Sink& sink, std::int64_t first, std::int64_t count) {
  device_.fence();
  Block block{.first = first};
  for (const Array& column : columns_) block.columns.push_back(column.slice(0, count));
  sink.write(block);
}

std::int64_t record_bytes(const Shape& shape) {
  std::size_t bytes = 0;
  for (const Field& field : shape.fields) bytes += size_of(field.type);
  return static_cast<std::int64_t>(bytes);
}

}  // namespace everypair::detail
