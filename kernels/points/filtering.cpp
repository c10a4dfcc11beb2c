// A launch of the filter changes nothing but its own buffers, so one that finds too many survivors is tried again on
// fewer blocks. Strips in which too many survive go to the direct loop, which bounds the cost of the worst data.
//
// For neighbour lists, a row that has met n partners in scattered order finds about K better ones among the next n. So
// the thresholds are tightened each time that the partners double, starting with a sample of the columns.
#include "everypair/kernels/points/filtering.hpp"

#include <algorithm>

namespace everypair::detail::points {
namespace {

constexpr std::int64_t kTotalWords = sizeof(FilterTotals) / sizeof(std::uint32_t);

// Milliseconds of a GPU's work, after which the host's wait is small.
constexpr std::int64_t kMostBlocks = 1 << 18;

struct SetReach {
  const float* low;
  float threshold;
  float* reach;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    reach[row] = float_below(static_cast<double>(low[row]) - threshold);
  }
};

struct LongestList {
  const std::uint32_t* counts;

  KOKKOS_FUNCTION void operator()(std::int64_t row, std::uint32_t& most) const {
    if (counts[row] > most) most = counts[row];
  }
};

}  // namespace

Filtering::Filtering(const Device& device, const Pairs& pairs, const Loops& loops, const RoundRobin& tiles,
                     std::int64_t neighbours, std::shared_ptr<const PackedSide> packed_input)
    : device_(device),
      pairs_(pairs),
      loops_(loops),
      unit_(loops.filter),
      tiles_(tiles),
      neighbours_(neighbours),
      segments_(unit_->segments(device)),
      most_blocks_(std::min(Blocks(Patch{0, tiles.rows, 0, tiles.columns}).count(), kMostBlocks)),
      blocks_at_once_(most_blocks_),
      input_(std::move(packed_input)) {}

// Those that stay and those of one doubling, with room for chance. A coarse unit leaves about three times as many.
std::int64_t Filtering::list_capacity() const {
  const bool coarse = unit_->rounding(pairs_.dimensions).typical_residual > 1.0 / 256;
  return neighbours_ == 0 ? 0 : (coarse ? 8 : 4) * neighbours_ + 24;
}

// A thread takes long over a long list, and few rows leave most threads idle.
bool Filtering::takes_rows_by_teams() const {
  constexpr std::int64_t kFewRows = 4096;
  return unit_->by_teams != nullptr && (neighbours_ > kMostDescending || pairs_.queries.rows < kFewRows) &&
         list_capacity() <= unit_->by_teams->most_capacity;
}

std::int64_t Filtering::segment_capacity() const {
  return std::max<std::int64_t>(2 * unit_->strip_rows * kBlockColumns, ceil_div(list_capacity(), segments_));
}

// A survivor costs as much as several pairs of the direct loop, and in few dimensions as much as a hundred.
double Filtering::paying_share() const {
  const auto dimensions = static_cast<double>(pairs_.dimensions);
  return dimensions / (10 * dimensions + 256);
}

// Of the pairs that pass thresholds which are still loose.
double Filtering::expected_share() const {
  return static_cast<double>(list_capacity()) / static_cast<double>(std::max<std::int64_t>(met_, 1));
}

std::int64_t Filtering::bytes() const {
  const auto packed = [&](const Side& side) {
    return PackedSide::bytes(unit_->finer != nullptr ? *unit_->finer : *unit_, side.rows, pairs_.dimensions);
  };
  const std::int64_t of_row =
      4 + (neighbours_ > 0 ? 8 * list_capacity() + (takes_rows_by_teams() ? 0 : 4 * neighbours_) + 12 : 0);
  return (input_ ? 0 : packed(pairs_.input)) +
         (pairs_.one_set && unit_->packs_sides_alike ? 0 : packed(pairs_.queries)) +
         padded_rows(pairs_.queries.rows) * of_row +
         segments_ * (segment_capacity() * std::int64_t{sizeof(Survivor)} + unit_->scratch_bytes) +
         4 * most_blocks_ * (kBlockRows / unit_->strip_rows);
}

void Filtering::allocate() {
  const std::int64_t rows = pairs_.queries.rows;
  reach_ = device_.allocate<float>("points::reach", padded_rows(rows));
  survivors_ = device_.allocate<Survivor>("points::survivors", segments_ * segment_capacity());
  counters_ = device_.allocate<std::uint32_t>("points::counters", kTotalWords + segments_);
  dense_strips_ = device_.allocate<std::uint32_t>("points::dense", most_blocks_ * (kBlockRows / unit_->strip_rows));
  scratch_ = device_.allocate<std::uint8_t>("points::scratch", segments_ * unit_->scratch_bytes);
  if (neighbours_ == 0) return;
  candidates_ = device_.allocate<Candidate>("points::candidates", rows * list_capacity());
  if (!takes_rows_by_teams()) heaps_ = device_.allocate<float>("points::heaps", rows * neighbours_);
  thresholds_ = device_.allocate<float>("points::thresholds", rows);
  counts_ = device_.allocate<std::uint32_t>("points::counts", rows);
  ranked_ = device_.allocate<std::uint32_t>("points::ranked", rows);
}

void Filtering::pack() {
  if (!input_) {
    const OwnedFrame frame = choose_frame(device_, pairs_, pairs_.input);
    input_ =
        std::make_shared<PackedSide>(pack_side(device_, frame.suitable(*unit_), pairs_, pairs_.input, frame, true));
  }
  unit_ = &input_->frame.suitable(*unit_);
  if (pairs_.one_set && unit_->packs_sides_alike) {
    queries_ = *input_;
  } else {
    const bool own_frame = pairs_.metric == Metric::dot && !pairs_.one_set;
    const OwnedFrame frame = own_frame ? choose_frame(device_, pairs_, pairs_.queries) : input_->frame;
    queries_ = pack_side(device_, *unit_, pairs_, pairs_.queries, frame, false);
  }
  costs_ = {pairs_.metric, queries_.frame.scale, input_->frame.scale};
  if (neighbours_ > 0) sample_thresholds();
}

CandidateLists Filtering::lists() const {
  return {pairs_.queries.rows, neighbours_,        list_capacity(), candidates_.data(),
          heaps_.data(),       thresholds_.data(), counts_.data(),  ranked_.data()};
}

void Filtering::set_threshold(float cost) {
  if (threshold_ == cost) return;
  threshold_ = cost;
  device_.for_each("points::set_reach", reach_.size(), SetReach{queries_.low.data(), cost, reach_.data()});
}

void Filtering::run(const Blocks& blocks, const AnyReducer& reducer) {
  const bool has_bound = reducer.kind == AnyReducer::Kind::best;
  set_threshold(most_cost(has_bound ? std::min(reducer.best.rule.bound.score, pairs_.max_score) : pairs_.max_score));
  // The direct loop counts a histogram's pairs without contention.
  const double share = paying_share() / (reducer.kind == AnyReducer::Kind::bins ? 8 : 1);
  filter(blocks, pairs_.one_set ? Survivor::kForBoth : Survivor::kForRow, share, &reducer);
}

// About as many partners as the first round of tiles will bring, and more for long lists. The tiles meet these pairs
// again, so only the thresholds stay.
void Filtering::sample_thresholds() {
  const std::int64_t rows = pairs_.queries.rows;
  set_threshold(most_cost(pairs_.max_score));
  device_.for_each("points::start_lists", rows, RestartLists{lists(), *threshold_, false});
  const std::int64_t wanted = std::min(std::max(tiles_.width, 8 * neighbours_), tiles_.columns);
  while (met_ < wanted) {
    // A GPU's launches cost more than candidates do.
    const std::int64_t most =
        kOnHost ? std::max({3 * met_, 2 * neighbours_, std::int64_t{32}}) : std::max(4 * met_, list_capacity());
    const std::int64_t end = std::min(most, wanted);
    filter(Blocks(Patch{0, rows, met_, end}), Survivor::kForRow, expected_share(), nullptr);
    tighten({});
    met_ = end;
  }
  device_.for_each("points::restart_lists", rows, RestartLists{lists(), 0, true});
}

void Filtering::find_neighbours(Tiles tiles, const AnyReducer& reducer) {
  holds_candidates_ = true;
  while (tiles.count() > 0) {
    if (tiles_done_ == next_tightening_) {
      tighten(reducer.lists);
      const std::int64_t rounds = std::max(tiles_done_ / tiles_.round_tiles(), std::int64_t{1});
      met_ = std::max(met_, tiles_done_ / tiles_.round_tiles() * tiles_.round_partners());
      // With few rows, a GPU's launches cost more than the candidates that they spare.
      const bool triples = !kOnHost && pairs_.queries.rows < 1 << 17;
      next_tightening_ += (triples ? 2 : 1) * rounds * tiles_.round_tiles();
    }
    const std::int64_t count = std::min(tiles.count(), next_tightening_ - tiles_done_);
    filter(Blocks(tiles_, tiles.first, tiles.first + count), pairs_.one_set ? Survivor::kForBoth : Survivor::kForRow,
           paying_share() + expected_share(), &reducer);
    tiles_done_ += count;
    tiles.first += count;
  }
}

TightenThresholds Filtering::tightening(const WideLists& exact) const {
  return {pairs_, lists(), row_bounds(), column_bounds(), costs_, exact, reach_.data()};
}

void Filtering::tighten(const WideLists& exact) {
  if (unit_->lists != nullptr) return unit_->lists->tighten(device_, tightening(exact));
  if (takes_rows_by_teams()) return unit_->by_teams->tighten(device_, tightening(exact));
  device_.for_each("points::tighten", pairs_.queries.rows, tightening(exact));
}

void Filtering::append(const Survivors& survivors) {
  const AppendCandidates pass{pairs_, survivors, lists(), row_bounds(), column_bounds()};
  if (unit_->lists != nullptr) return unit_->lists->append(device_, pass);
  device_.for_each("points::append_candidates", segments_ * pass.runs(), pass);
}

void Filtering::flush(const AnyReducer& reducer) {
  if (!holds_candidates_) return;
  holds_candidates_ = false;
  tighten(reducer.lists);
  refine_lists(reducer);
  device_.clear(counts_);
  device_.clear(ranked_);
}

void Filtering::refine_lists(const AnyReducer& reducer) {
  if (unit_->lists != nullptr) return unit_->lists->refine(device_, tightening(reducer.lists), reducer);
  std::int64_t longest = list_capacity();
  if (takes_rows_by_teams()) {
    unit_->by_teams->fill(device_, tightening(reducer.lists));
    longest = device_.reduce<Kokkos::Max<std::uint32_t, Kokkos::HostSpace>>("points::longest_list", pairs_.queries.rows,
                                                                            LongestList{counts_.data()});
    if (longest == 0) return;
  }
  // With few rows at a time, a GPU's threads would queue for their locks.
  const std::int64_t at_once =
      std::clamp<std::int64_t>(kOnHost ? 1 : 1 << 16, survivors_.size() / longest, survivors_.size());
  for (std::int64_t first = 0; first < pairs_.queries.rows; first += at_once) {
    const std::int64_t rows = std::min(at_once, pairs_.queries.rows - first);
    for (std::int64_t slot = 0; slot < longest; slot += survivors_.size() / rows) {
      const std::int64_t slots = std::min(survivors_.size() / rows, longest - slot);
      const std::int64_t count = rows * slots;
      device_.for_each("points::list_candidates", count,
                       ListCandidates{lists(), first, rows, slot, slots, survivors_.data()});
      unit_->refine(device_, {pairs_, reducer, {survivors_.data(), nullptr, 1, count, count}});
    }
  }
}

void Filtering::filter(const Blocks& blocks, Survivor::Use use, double most_share, const AnyReducer* reducer) {
  Survivors survivors{survivors_.data(), counters_.data() + kTotalWords, segments_, segment_capacity(), 0};
  for (std::int64_t first = 0; first < blocks.count();) {
    const Blocks some = blocks.run(first, std::min(blocks_at_once_, blocks.count() - first));
    device_.clear(counters_);
    unit_->filter(device_, {.rows = {queries_.rows.data(), queries_.low.data(), reach_.data()},
                            .columns = {input_->rows.data(), input_->low.data(), reach_.data()},
                            .dimensions = pairs_.dimensions,
                            .blocks = some,
                            .for_both_rows = neighbours_ > 0 && use == Survivor::kForBoth,
                            .most_share = std::min(most_share, 1.0),
                            .survivors = survivors,
                            .use = use,
                            .dense_strips = dense_strips_.data(),
                            .totals = reinterpret_cast<FilterTotals*>(counters_.data()),
                            .scratch = scratch_.data()});
    FilterTotals totals{};
    device_.copy(&totals, Place::host, reinterpret_cast<const FilterTotals*>(counters_.data()), Place::device, 1);
    survivors.longest = totals.longest;
    const std::int64_t fitting = some.count() * survivors.capacity * 5 / 8 / std::max<std::int64_t>(totals.longest, 1);
    const bool fits = survivors.longest <= survivors.capacity;
    blocks_at_once_ = std::clamp<std::int64_t>(fits ? std::max(fitting, blocks_at_once_) : fitting, 1, most_blocks_);
    if (!fits) continue;
    first += some.count();

    if (neighbours_ > 0) append(survivors);
    if (reducer == nullptr) continue;
    if (totals.longest > 0) unit_->refine(device_, {pairs_, *reducer, survivors});
    if (totals.dense_strips > 0) {
      loops_.direct(device_, {pairs_, *reducer, some, dense_strips_.data(), totals.dense_strips});
    }
    if (first < blocks.count() && has_overflowed(*reducer)) return;
  }
}

bool Filtering::has_overflowed(const AnyReducer& reducer) const {
  const auto is_past = [&](const auto& buffer) {
    std::uint64_t count = 0;
    device_.copy<std::uint64_t>(&count, Place::host, buffer.count, Place::device, 1);
    return count > buffer.capacity;
  };
  return (reducer.kind == AnyReducer::Kind::best && is_past(reducer.best)) ||
         (reducer.kind == AnyReducer::Kind::hits && is_past(reducer.hits));
}

}  // namespace everypair::detail::points
