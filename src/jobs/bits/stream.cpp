// Cuts a walk into patches, and rows into tiles.
#include "everypair/jobs/bits/stream.hpp"

#include <algorithm>

namespace everypair::detail {
namespace {

constexpr std::int64_t kHitsAtOnce = 1 << 22;
constexpr std::int64_t kMostQueriesInPieces = 1 << 14;
constexpr std::int64_t kPieceColumns = 16 * Patch::kColumnStep;

}  // namespace

bool PairWalk::done() const {
  return (upper && row >= columns - 1) || row > end_row || (row == end_row && column >= end_column);
}

Patch PairWalk::next(std::int64_t pairs) const {
  Patch patch{row, row + 1, column, row == end_row ? end_column : columns, upper};
  const std::int64_t first = patch.first_column_of(row);
  if (patch.end_column - first > pairs) {
    patch.end_column = (first + pairs) / Patch::kColumnStep * Patch::kColumnStep;
  } else if (column == 0 && row < end_row) {
    patch.end_row = std::min(row + pairs / (columns - first), upper ? std::min(end_row, columns - 1) : end_row);
  }
  return patch;
}

void PairWalk::pass(const Patch& patch) {
  if (patch.end_column == columns) row = patch.end_row;
  column = patch.end_column == columns ? 0 : patch.end_column;
}

std::int64_t HitFinder::capacity(const Comparison& comparison) {
  return std::max(std::min(comparison.buffer.value_or(kHitsAtOnce), comparison.pairs()), Patch::kColumnStep);
}

HitFinder::HitFinder(const BitSearch& search)
    : search_(search),
      store_(search.device(), capacity(search.comparison())),
      spare_(search.device().allocate<Hit>("bits::spare_hits", store_.capacity())),
      pairs_at_once_(kMostBitRows * kMostBitRows) {}

HitFinder::Found HitFinder::next(PairWalk& walk) {
  while (true) {
    const Patch patch = walk.next(pairs_at_once_);
    search_.engine().hits(patch, store_.emptied());
    const std::int64_t count = store_.count();
    if (count > store_.capacity()) {
      // An engine that stopped early has not said by how much.
      pairs_at_once_ =
          std::max(patch.pairs() / std::max<std::int64_t>(2 * count / store_.capacity(), 4), store_.capacity());
      continue;
    }
    if (3 * count < store_.capacity()) pairs_at_once_ = std::max(pairs_at_once_, 2 * patch.pairs());
    walk.pass(patch);
    return {count == 0 ? store_.data() : search_.engine().sort_hits(patch, store_.data(), spare_.data(), count), count};
  }
}

StreamJob::StreamJob(const Context& context, const Comparison& comparison, BitWork work, bool upper)
    : BitJob(context, comparison, work),
      whole_{0, comparison.rows().bits.rows, 0, comparison.input.bits.rows, upper},
      pieces_(comparison.queries && whole_.end_row <= kMostQueriesInPieces ? (whole_.end_column - 1) / kPieceColumns + 1
                                                                           : 1) {}

Plan StreamJob::plan() {
  const EnginePlan plan = search_.engine().plan();
  row_cost_ = plan.row_cost;
  tiling_ = row_cost_ == 0 ? "rows" : "rows, each as " + std::to_string(row_cost_) + " pairs";
  return {whole_.end_row * pieces_, std::clamp<std::int64_t>(plan.stripe_rows, 1, whole_.end_row) * pieces_,
          static_cast<std::uint64_t>(search_.comparison().pairs()), plan.kernel};
}

double StreamJob::work_before(std::int64_t tile) const {
  const std::int64_t row = tile / pieces_;
  return static_cast<double>(pairs_before(row, tile % pieces_ * kPieceColumns) + tile) +
         static_cast<double>(row) * static_cast<double>(row_cost_);
}

PairWalk StreamJob::walk_of(Tiles batch) const {
  return {.columns = whole_.end_column,
          .upper = whole_.upper,
          .row = batch.first / pieces_,
          .column = batch.first % pieces_ * kPieceColumns,
          .end_row = batch.end / pieces_,
          .end_column = batch.end % pieces_ * kPieceColumns};
}

std::int64_t StreamJob::pairs_before(std::int64_t row, std::int64_t column) const {
  return whole_.pairs_before(row) + std::max<std::int64_t>(column - whole_.first_column_of(row), 0);
}

std::int64_t StreamJob::record_bytes() const {
  std::size_t bytes = 0;
  for (const Field& field : shape_.fields) bytes += size_of(field.type);
  return static_cast<std::int64_t>(bytes);
}

void StreamJob::allocate_columns(std::int64_t records) {
  for (const Field& field : shape_.fields) {
    columns_.push_back(search_.device().allocate("bits::" + field.name, field.type, records));
  }
}

void StreamJob::write_columns(Sink& sink, std::int64_t first, std::int64_t count) {
  search_.device().fence();
  Block block{.first = first};
  for (const Array& column : columns_) block.columns.push_back(column.slice(0, count));
  sink.write(block);
}

}  // namespace everypair::detail
