// A piece is merged as it comes, so the file is no larger than the rows that were touched.
#include "everypair/sweep/spilled_fold.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "everypair/core/fail.hpp"
#include "everypair/files/plain_state.hpp"
#include "everypair/sweep/placed_rows.hpp"

namespace everypair::detail {
namespace {

using Place32 = std::uint32_t;

State with_places_moved(State state, std::int64_t by) {
  const auto places = entry(state, "places").as<const Place32>();
  std::vector<Place32> moved(places.size());
  std::ranges::transform(places, moved.begin(), [by](Place32 place) { return static_cast<Place32>(place + by); });
  state["places"] = Array(std::move(moved));
  return state;
}

}  // namespace

SpilledFold::SpilledFold(RowPieces pieces, std::int64_t row_bytes, MakeFold make, Merge merge)
    : pieces_(pieces), make_(std::move(make)), merge_(std::move(merge)), filled_(pieces.count()) {
  constexpr std::int64_t kPage = 4096;  // also room for the names of the arrays
  slot_bytes_ = (pieces.size * (row_bytes + std::int64_t{sizeof(Place32)}) / kPage + 2) * kPage;
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  if (error) fail("a job in panels keeps its results in TMPDIR, which is no folder: {}", error.message());
  const std::filesystem::path path = folder / fmt::format("everypair-{:016x}", random_token());
  file_ = File(path, O_RDWR | O_CREAT | O_EXCL, fmt::format("a temporary file in {} (TMPDIR)", folder.string()));
  ::unlink(path.c_str());
}

void SpilledFold::absorb(const State& saved) {
  const auto places = entry(saved, "places").as<const Place32>();
  if (places.empty()) return;
  const std::int64_t piece = places.front() / pieces_.size;
  saved_places(saved, pieces_[piece].end);
  write_state_at(file_, piece * slot_bytes_, filled_[piece] != 0 ? merge_(read(piece), saved) : saved);
  filled_[piece] = 1;
}

State SpilledFold::read(std::int64_t piece) const {
  std::optional<State> state = read_state_at(file_, piece * slot_bytes_, (piece + 1) * slot_bytes_);
  if (!state) fail("the temporary file of a job in panels is damaged");
  return std::move(*state);
}

Fold& SpilledFold::hold(RowRange rows, bool will_finish) {
  held_.reset();
  held_ = make_(rows, will_finish);
  for (std::int64_t piece = rows.first / pieces_.size; piece * pieces_.size < rows.end; ++piece) {
    if (filled_[piece] != 0) held_->absorb(with_places_moved(read(piece), -rows.first));
  }
  return *held_;
}

State SpilledFold::save_rows(RowRange rows) {
  const std::int64_t piece = rows.first / pieces_.size;
  if (rows != pieces_[piece]) return with_places_moved(hold(rows, false).save(), rows.first);
  return filled_[piece] != 0 ? read(piece) : State{};
}

void SpilledFold::clear_rows(RowRange rows) {
  for (std::int64_t piece = rows.first / pieces_.size; piece * pieces_.size < rows.end; ++piece) filled_[piece] = 0;
}

Result SpilledFold::outline(const std::vector<State>& /*summaries*/) {
  const std::unique_ptr<Fold> one_row = make_({0, 1}, true);
  one_row->finish();
  Result result{one_row->result().shape};
  result.shape.records *= pieces_.rows;
  return result;
}

std::vector<Array> SpilledFold::finish_rows(RowRange rows) {
  Fold& fold = hold(rows, true);
  fold.finish();
  return fold.result().columns;
}

}  // namespace everypair::detail
