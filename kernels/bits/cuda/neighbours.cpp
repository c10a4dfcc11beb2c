// Guesses a bound for each row, collects the pairs below it in one pass, and selects from those. The few rows whose
// guess was wrong are packed together for another pass. Bound by the core's filter, and with long lists or few columns
// by the hits, of which a row has two to five times as many as it keeps.
#include "everypair/kernels/bits/cuda/neighbours.hpp"

#include <bit>

#include "everypair/kernels/bits/cuda/long_lists.hpp"

namespace everypair::detail::tensor {
namespace {

constexpr std::int64_t kKeyBytes = sizeof(NeighbourKey);
constexpr std::int64_t kPooledKeys = 1 << 25;
constexpr std::int64_t kMostRows = 1 << 18;
constexpr std::int64_t kRowsOfEachChosen = 8;

// The triangle needs pools for all rows at once, and a second packed copy of them. It saves too little to pay for its
// sort in a small job, or for its scattered stores with long lists. And as one batch it should not take long.
constexpr std::int64_t kMostTriangleBytes = std::int64_t{3} << 29;
constexpr std::int64_t kLeastTriangleSteps = std::int64_t{1} << 30;
constexpr std::int64_t kMostTriangleSteps = std::int64_t{1} << 42;
constexpr std::int64_t kMostTriangleNeighbours = 128;

Area all_of(const BitPairs& pairs) {
  return {0, static_cast<RowNumber>(pairs.queries.rows), 0, static_cast<RowNumber>(pairs.input.rows), Pairing::all};
}

NeighbourKey used_bits_of(const BitPairs& pairs) {
  const auto up_to = [](std::uint64_t most) { return (std::uint64_t{1} << std::bit_width(most)) - 1; };
  return up_to(pairs.max_score) << pairs.scale.row_bits() | up_to(pairs.input.rows);
}

}  // namespace

NeighbourSearch::NeighbourSearch(const Scanner& scanner, std::int64_t k) : scanner_(scanner), k_(k) {
  const BitPairs& pairs = scanner.pairs();
  const std::int64_t rows = pairs.queries.rows;
  const Forecast forecast = forecast_for(scanner, all_of(pairs), k);
  const std::int64_t pitch = pitch_for(forecast.hopeful.capacity);
  triangle_ = pairs.one_set && k <= kMostTriangleNeighbours && rows * rows >= kLeastTriangleSteps / scanner.steps() &&
              rows * rows <= kMostTriangleSteps / scanner.steps() &&
              rows * pitch * kKeyBytes + scanner.bytes_of(rows) <= kMostTriangleBytes;
  rows_ = triangle_ ? rows : std::clamp<std::int64_t>(kPooledKeys / pitch, 1, std::min(rows, kMostRows));
  chosen_rows_ = triangle_ ? rows : std::min(rows_, std::max<std::int64_t>(rows_ / kRowsOfEachChosen, kNarrowRows));
  pooled_keys_ = std::max(rows_ * pitch, pitch_for(forecast.safe.capacity));
}

std::int64_t NeighbourSearch::pitch_for(std::int64_t capacity) const { return capacity + (k_ > kLanes ? k_ : 0); }

std::int64_t NeighbourSearch::sample_rows() const {
  const std::int64_t columns = scanner_.pairs().input.rows;
  return std::max(columns / Forecast::kLeastStride, std::min(columns, ColumnSample::kPackedStretch));
}

std::int64_t NeighbourSearch::bytes() const {
  const std::int64_t of_row = kGroups * sizeof(std::uint32_t) + sizeof(Quest) + kKeyBytes + 2 * sizeof(RowNumber) +
                              (triangle_ ? 2 * sizeof(Ticket) : 0);
  return rows_ * of_row + pooled_keys_ * kKeyBytes + scanner_.bytes_of(sample_rows()) + scanner_.bytes_of(chosen_rows_);
}

void NeighbourSearch::allocate() {
  notes_ = decltype(notes_)("everypair::bits::notes", rows_ * kGroups);
  quests_ = device_array<Quest>("quests", rows_);
  fallbacks_ = device_array<NeighbourKey>("fallbacks", rows_);
  keys_ = device_array<NeighbourKey>("pools", pooled_keys_);
  chosen_ = device_array<RowNumber>("chosen_rows", rows_);
  unsettled_ = device_array<RowNumber>("unsettled_rows", rows_);
  count_ = decltype(count_)("everypair::bits::unsettled_count", 1);
  host_count_ = decltype(host_count_)("everypair::bits::host_count", 1);
  sample_slabs_ = scanner_.slabs_for("sample_slabs", sample_rows());
  chosen_slabs_ = scanner_.slabs_for("chosen_slabs", chosen_rows_);
  if (!triangle_) return;
  tickets_ = device_array<Ticket>("tickets", 2 * rows_);
  sorter_.emplace(scanner_.space());
}

bool NeighbourSearch::is_triangle(const Area& area) const {
  return triangle_ && area.rows() == rows_ && area.columns() == rows_;
}

Pools NeighbourSearch::pools_for(const Area& area, const Attempt& attempt) const {
  const std::int64_t capacity = std::min(attempt.capacity, pooled_keys_ - pitch_for(0));
  return {.first_row = area.first_row,
          .quests = quests_.data(),
          .keys = keys_.data(),
          .pitch = pitch_for(capacity),
          .capacity = static_cast<std::uint32_t>(capacity)};
}

void NeighbourSearch::search(const Area& area, const NeighbourLists& lists) {
  const Forecast forecast = forecast_for(scanner_, area, k_);
  const std::int64_t most_rows = std::min(rows_, pooled_keys_ / pools_for(area, forecast.hopeful).pitch);
  const std::int64_t rows = pieces_of(area.rows(), pieces_of(area.rows(), most_rows));
  for (Area some = area; some.first_row < area.end_row; some.first_row = some.end_row) {
    some.end_row = std::min<std::int64_t>(some.first_row + rows, area.end_row);
    guess(some, forecast, lists);
    const Pools pools = pools_for(some, forecast.hopeful);
    if (is_triangle(some)) {
      scan_triangle(some, pools);
    } else {
      scanner_.scan<Gather<FillPools>>("everypair::bits::fill_pools", {scanner_.pairs(), pools}, some,
                                       scanner_.operands());
    }
    drain(pools, some.rows(), lists);
    settle_the_rest(some, forecast.safe, lists);
  }
  if (k_ <= kLanes) return;
  launch_teams("everypair::bits::sort_long_lists", scanner_.space(), area.rows(), SortLongList::warps_for(k_),
               SortLongList{lists, area.first_row});
}

void NeighbourSearch::guess(const Area& area, const Forecast& forecast, const NeighbourLists& lists) const {
  const BitPairs& pairs = scanner_.pairs();
  const ColumnSample& sample = forecast.sample;
  const Survey survey{sample, Grades::of(pairs), area.first_row, notes_.data()};
  if (forecast.share_blocks > 0) {
    scanner_.pack(pairs.input, sample, sample.size, sample_slabs_);
    const Area sampled{area.first_row, area.end_row, 0, static_cast<RowNumber>(sample.size), Pairing::all};
    scanner_.scan_packed<NoteProducts>("everypair::bits::note_products", survey,
                                       scanner_.cut(sampled, forecast.share_blocks),
                                       {scanner_.operands().queries, sample_slabs_.data()});
  } else if (sample.size > 0) {
    const std::int64_t runs = pieces_of(sample.size, NotePairs::kRun);
    launch_warps("everypair::bits::note_pairs", scanner_.space(), area.rows() * runs,
                 NotePairs{pairs, survey, static_cast<std::uint32_t>(runs)});
  }
  Kokkos::parallel_for("everypair::bits::guess_bounds", EachRow(scanner_.space(), 0, area.rows()),
                       GuessBounds{pairs, survey, lists, forecast.hopeful.rank, forecast.safe.rank, quests_.data(),
                                   fallbacks_.data(), is_triangle(area)});
}

void NeighbourSearch::scan_triangle(const Area& area, const Pools& pools) {
  const BitPairs& pairs = scanner_.pairs();
  const Grades grades = Grades::of(pairs);
  Kokkos::parallel_for("everypair::bits::issue_tickets", EachRow(scanner_.space(), 0, rows_),
                       IssueTickets{pairs, grades, quests_.data(), tickets_.data()});
  const int end_bit = kTicketRowBits + std::bit_width(grades.grade(pairs.max_score) + 1);
  const Ticket* tickets =
      sorter_->sort_falling(tickets_.data(), tickets_.data() + rows_, rows_, kTicketRowBits, end_bit);
  scanner_.pack(pairs.input, TicketedRows{tickets, rows_}, rows_, chosen_slabs_);
  Area upper = area;
  upper.pairing = Pairing::upper;
  scanner_.scan<Gather<FillBothPools>>("everypair::bits::fill_both_pools", {pairs, pools, grades, tickets}, upper,
                                       {chosen_slabs_.data(), chosen_slabs_.data()});
}

void NeighbourSearch::drain(const Pools& pools, std::int64_t slots, const NeighbourLists& lists) const {
  constexpr const char* kLabel = "everypair::bits::drain_pools";
  const BitPairs& pairs = scanner_.pairs();
  const Drain drain{pools,
                    lists,
                    pairs.scale.key(pairs.max_score + 1, 0),
                    fallbacks_.data(),
                    unsettled_.data(),
                    count_.data(),
                    host_count_.data()};
  if (k_ <= kLanes) return launch_warps(kLabel, scanner_.space(), slots, DrainToShortList{drain});
  launch_teams(kLabel, scanner_.space(), slots, DrainToLongList::kWarps, DrainToLongList{drain, used_bits_of(pairs)});
}

void NeighbourSearch::settle_the_rest(const Area& area, const Attempt& attempt, const NeighbourLists& lists) {
  const Kokkos::Cuda& space = scanner_.space();
  const BitPairs& pairs = scanner_.pairs();
  Pools pools = pools_for(area, attempt);
  const std::int64_t most_slots = std::min(chosen_rows_, pooled_keys_ / pools.pitch);
  for (space.fence(); host_count_(0) != 0; space.fence()) {
    Kokkos::deep_copy(space, host_count_, count_);
    Kokkos::deep_copy(space, count_, std::uint32_t{0});
    space.fence();
    const std::int64_t count = std::exchange(host_count_(0), 0);
    std::swap(chosen_, unsettled_);
    ++pools.pass;
    for (std::int64_t first = 0; first < count; first += most_slots) {
      const std::int64_t slots = std::min(most_slots, count - first);
      pools.chosen = chosen_.data() + first;
      scanner_.pack(pairs.queries, ListedRows{pools.chosen, slots}, slots, chosen_slabs_);
      const Area again{0, static_cast<RowNumber>(slots), area.first_column, area.end_column, Pairing::all};
      scanner_.scan<Gather<FillPools>>("everypair::bits::refill_pools", {pairs, pools}, again,
                                       {chosen_slabs_.data(), scanner_.operands().input, pools.chosen});
      drain(pools, slots, lists);
    }
  }
}

}  // namespace everypair::detail::tensor
