// Estimates a threshold for each row, collects the pairs below it in one pass, and selects from those. The few rows
// whose estimate was wrong are packed together for another pass. Bound by the core's filter, and with long lists or few
// columns by the candidates, of which a row has two to five times as many as it keeps.
#include "everypair/kernels/bits/cuda/neighbours.hpp"

#include <bit>

#include "everypair/kernels/bits/cuda/long_lists.hpp"
#include "everypair/kernels/cuda/list_sort.hpp"

namespace everypair::detail::tensor {
namespace {

constexpr std::int64_t kKeyBytes = sizeof(NeighbourKey);
constexpr std::int64_t kBufferedKeys = 1 << 25;
constexpr std::int64_t kMostRows = 1 << 18;
constexpr std::int64_t kRowsOfEachChosen = 8;

SamplePlan plan_for(const Scanner& scanner, std::int64_t k, std::int64_t rows, std::int64_t columns) {
  return plan_sample(scanner, {0, static_cast<RowNumber>(rows), 0, static_cast<RowNumber>(columns), Pairing::all}, k);
}

NeighbourKey used_bits_of(const BitPairs& pairs, PackedKeys form) {
  const auto up_to = [](std::uint64_t most) { return (std::uint64_t{1} << std::bit_width(most)) - 1; };
  return up_to(pairs.max_score) << form.row_bits | up_to(pairs.input.rows);
}

}  // namespace

NeighbourSearch::NeighbourSearch(const Scanner& scanner, std::int64_t k, std::int64_t block_rows)
    : scanner_(scanner),
      k_(k),
      orders_rows_(block_rows > 0),
      columns_(orders_rows_ ? block_rows : scanner.pairs().input.rows) {
  const std::int64_t rows = orders_rows_ ? block_rows : scanner.pairs().queries.rows;
  const SamplePlan plan = plan_for(scanner, k, rows, columns_);
  const std::int64_t pitch = pitch_for(plan.tight.capacity);
  rows_ = orders_rows_ ? rows : std::clamp<std::int64_t>(kBufferedKeys / pitch, 1, std::min(rows, kMostRows));
  chosen_rows_ = orders_rows_ ? rows : std::min(rows_, std::max<std::int64_t>(rows_ / kRowsOfEachChosen, kNarrowRows));
  buffered_keys_ = std::max(rows_ * pitch, pitch_for(plan.safe.capacity));
}

std::int64_t NeighbourSearch::block_bytes(const Scanner& scanner, std::int64_t k, std::int64_t block_rows) {
  return NeighbourSearch(scanner, k, block_rows).buffered_keys_ * kKeyBytes + scanner.bytes_of(block_rows);
}

std::int64_t NeighbourSearch::pitch_for(std::int64_t capacity) const { return capacity + (k_ > kLanes ? k_ : 0); }

std::int64_t NeighbourSearch::sample_rows() const {
  return std::max(columns_ / SamplePlan::kLeastStride, std::min(columns_, ColumnSample::kPackedStretch));
}

std::int64_t NeighbourSearch::bytes() const {
  const std::int64_t of_row = kGroups * sizeof(std::uint32_t) + sizeof(RowSearch) + kKeyBytes + 2 * sizeof(RowNumber) +
                              (orders_rows_ ? 2 * sizeof(SortKey) : 0);
  return rows_ * of_row + buffered_keys_ * kKeyBytes + scanner_.bytes_of(sample_rows()) +
         scanner_.bytes_of(chosen_rows_);
}

void NeighbourSearch::allocate() {
  const Device& device = scanner_.device();
  nearest_ = device.zeros<std::uint32_t>("bits::nearest", rows_ * kGroups);
  searches_ = device.allocate<RowSearch>("bits::searches", rows_);
  fallbacks_ = device.allocate<NeighbourKey>("bits::fallbacks", rows_);
  keys_ = device.allocate<NeighbourKey>("bits::buffers", buffered_keys_);
  chosen_ = device.allocate<RowNumber>("bits::chosen_rows", rows_);
  unsettled_ = device.allocate<RowNumber>("bits::unsettled_rows", rows_);
  count_ = device.zeros<std::uint32_t>("bits::unsettled_count", 1);
  host_count_ = device.allocate_pinned("bits::host_count", Type::u32, 1);
  host_count_.as<std::uint32_t>()[0] = 0;
  sample_slabs_ = scanner_.slabs_for("sample_slabs", sample_rows());
  chosen_slabs_ = scanner_.slabs_for("chosen_slabs", chosen_rows_);
  if (!orders_rows_) return;
  order_ = device.allocate<SortKey>("bits::order", 2 * rows_);
  sorter_.emplace(scanner_.device());
}

CandidateBuffers NeighbourSearch::buffers_for(const Area& area, const Attempt& attempt, const PackedLists& lists,
                                              std::int64_t slots) const {
  const std::int64_t capacity = std::min(attempt.capacity, buffered_keys_ / slots - pitch_for(0));
  return {.form = lists.form,
          .first_row = area.first_row,
          .searches = searches_.data(),
          .keys = keys_.data(),
          .pitch = pitch_for(capacity),
          .capacity = static_cast<std::uint32_t>(capacity)};
}

void NeighbourSearch::search(const Area& area, const PackedLists& lists) {
  const SamplePlan plan = plan_sample(scanner_, area, k_);
  const std::int64_t most_rows = std::min(rows_, buffered_keys_ / buffers_for(area, plan.tight, lists).pitch);
  const std::int64_t rows = ceil_div(area.rows(), ceil_div(area.rows(), most_rows));
  for (Area some = area; some.first_row < area.end_row; some.first_row = some.end_row) {
    some.end_row = std::min<std::int64_t>(some.first_row + rows, area.end_row);
    estimate(some, plan, lists);
    const CandidateBuffers buffers = buffers_for(some, plan.tight, lists);
    scanner_.scan<Gather<Collect>>("everypair::bits::collect", {scanner_.pairs(), buffers}, some, scanner_.operands());
    select(buffers, some.rows(), lists);
    settle_the_rest(some, plan.safe, lists);
  }
  if (k_ > kLanes) sort_long_lists(scanner_.device(), lists, area.first_row, area.rows());
}

SortedSide NeighbourSearch::begin(const Area& area, const PackedLists& lists) {
  const BitPairs& pairs = scanner_.pairs();
  const SamplePlan plan = plan_sample(scanner_, area, k_);
  const CandidateBuffers buffers = buffers_for(area, plan.tight, lists, area.rows());
  const CoarseScores coarse_scores = CoarseScores::of(pairs);
  estimate(area, plan, lists);
  scanner_.device().for_each("bits::make_sort_keys", area.rows(),
                             MakeSortKeys{buffers, pairs.max_score, coarse_scores, order_.data()});
  const int end_bit = kSortKeyRowBits + std::bit_width(coarse_scores.coarse(pairs.max_score) + 1);
  const SortedRows sorted{
      sorter_->sort_descending(order_.data(), order_.data() + rows_, area.rows(), kSortKeyRowBits, end_bit),
      area.rows()};
  scanner_.pack(pairs.input, sorted, area.rows(), chosen_slabs_);
  return {sorted, chosen_slabs_.data(), buffers};
}

void NeighbourSearch::end(const Area& area, const PackedLists& lists) {
  const SamplePlan plan = plan_sample(scanner_, area, k_);
  select(buffers_for(area, plan.tight, lists, area.rows()), area.rows(), lists);
  settle_the_rest(area, plan.safe, lists);
  if (k_ > kLanes) sort_long_lists(scanner_.device(), lists, area.first_row, area.rows());
}

void NeighbourSearch::estimate(const Area& area, const SamplePlan& plan, const PackedLists& lists) const {
  const BitPairs& pairs = scanner_.pairs();
  const ColumnSample& sample = plan.sample;
  const Sampling sampling{sample, CoarseScores::of(pairs), area.first_row, nearest_.data()};
  if (plan.share_blocks > 0) {
    scanner_.pack(pairs.input, sample, sample.size, sample_slabs_);
    const Area sampled{area.first_row, area.end_row, 0, static_cast<RowNumber>(sample.size), Pairing::all};
    scanner_.scan_packed<SampleProducts>("everypair::bits::sample_products", sampling,
                                         scanner_.cut(sampled, plan.share_blocks),
                                         {scanner_.operands().queries, sample_slabs_.data()});
  } else if (sample.size > 0) {
    const std::int64_t runs = ceil_div(sample.size, SamplePairs::kRun);
    launch_warps("everypair::bits::sample_pairs", scanner_.device(), area.rows() * runs,
                 SamplePairs{pairs, sampling, static_cast<std::uint32_t>(runs)});
  }
  scanner_.device().for_each("bits::estimate_thresholds", area.rows(),
                             EstimateThresholds{pairs, sampling, lists, plan.tight.rank, plan.safe.rank,
                                                searches_.data(), fallbacks_.data(), orders_rows_});
}

void NeighbourSearch::select(const CandidateBuffers& buffers, std::int64_t slots, const PackedLists& lists) const {
  constexpr const char* kLabel = "everypair::bits::select_neighbours";
  const BitPairs& pairs = scanner_.pairs();
  const Selection selection{buffers,           lists,         lists.form.key(pairs.max_score + 1, 0), fallbacks_.data(),
                            unsettled_.data(), count_.data(), host_count_.data_if<std::uint32_t>()};
  if (k_ <= kLanes) return launch_warps(kLabel, scanner_.device(), slots, SelectShortList{selection});
  launch_teams(kLabel, scanner_.device(), slots, SelectLongList::kWarps,
               SelectLongList{selection, used_bits_of(pairs, lists.form)});
}

void NeighbourSearch::settle_the_rest(const Area& area, const Attempt& attempt, const PackedLists& lists) {
  const Device& device = scanner_.device();
  const BitPairs& pairs = scanner_.pairs();
  CandidateBuffers buffers = buffers_for(area, attempt, lists);
  const std::int64_t most_slots = std::min(chosen_rows_, buffered_keys_ / buffers.pitch);
  std::uint32_t& on_host = host_count_.as<std::uint32_t>()[0];
  for (device.fence(); on_host != 0; device.fence()) {
    device.copy(host_count_, count_.array());
    device.clear(count_);
    const std::int64_t count = std::exchange(on_host, 0);
    std::swap(chosen_, unsettled_);
    ++buffers.pass;
    for (std::int64_t first = 0; first < count; first += most_slots) {
      const std::int64_t slots = std::min(most_slots, count - first);
      buffers.chosen = chosen_.data() + first;
      scanner_.pack(pairs.queries, ListedRows{buffers.chosen, slots}, slots, chosen_slabs_);
      const Area again{0, static_cast<RowNumber>(slots), area.first_column, area.end_column, Pairing::all};
      scanner_.scan<Gather<Collect>>("everypair::bits::collect_again", {pairs, buffers}, again,
                                     {chosen_slabs_.data(), scanner_.operands().input, buffers.chosen});
      select(buffers, slots, lists);
    }
  }
}

}  // namespace everypair::detail::tensor
