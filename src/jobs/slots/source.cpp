// The pair source of allele profiles, MinHash signatures and counts: it measures the rows, brings them to one type, and
// lays the input out in panels. Nothing is filtered.
#include "everypair/jobs/slots/source.hpp"

#include <algorithm>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/jobs/bits/decimals.hpp"
#include "everypair/jobs/search/skip_arrays.hpp"
#include "everypair/kernels/slots/whole_rows.hpp"

namespace everypair::detail {
namespace {

// A few milliseconds' worth, for a thread or for a GPU.
constexpr std::int64_t kSlotsAtOnce = std::int64_t{1} << (kOnHost ? 28 : 33);

struct OwnSlotScores {
  const std::uint32_t* totals;  // of counts, or null
  Score of_empty_row;
  Score* scores;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    scores[row] = totals != nullptr && totals[row] == 0 ? of_empty_row : 0;
  }
};

// One side on the device, with what SlotSide points to.
struct MeasuredSlots {
  SlotSet set;
  Buffer<std::uint32_t> totals;
  BitRows called;
  Type type = Type::u8;  // that its kernels need

  MeasuredSlots() = default;

  MeasuredSlots(const Device& device, const SlotSet& given, Metric metric)
      : set(on_device(device, given)), type(given.values.type()) {
    if (metric == Metric::minhash) return;
    totals = device.allocate<std::uint32_t>("slots::totals", set.rows);
    if (metric == Metric::alleles) {
      called = called_slots(device, set);
      device.for_each("slots::count_missing", set.rows, CountMissingCalls{side().called, set.slots, totals.data()});
      return;
    }
    const std::int64_t largest = device.reduce<Kokkos::Max<std::int64_t, Kokkos::HostSpace>>(
        "slots::add_up", set.rows, AddUpCounts{StoredSlots(set), totals.data()});
    if (largest > kMostCountTotal) refuse("the counts of a row add up to more than the limit of {}", kMostCountTotal);
    type = narrowest_unsigned(largest);
  }

  SlotSide side() const {
    return {set.rows, totals.data(), {called.words.data_if<std::uint64_t>(), called.words_per_row()}};
  }
};

Array slots_identity(const Device& device, const SlotSet& set) {
  return Array(std::vector<std::uint64_t>{static_cast<std::uint64_t>(set.rows), static_cast<std::uint64_t>(set.slots),
                                          checksum(device.download(set.values))});
}

// All but the pointers, the type and the skips.
SlotPairs describe_slots(const Comparison& comparison) {
  const Scoring scoring = scoring_of(comparison);
  SlotPairs pairs{.metric = comparison.metric,
                  .one_set = !comparison.queries,
                  .slots = scoring.width,
                  .scale = scoring.scale(),
                  .min_sites = comparison.min_sites};
  pairs.max_score =
      is_similarity(pairs.metric)
          ? pairs.scale.score(least_fraction(comparison.min_similarity.value_or("0"), scoring.most_denominator()))
          : static_cast<Score>(std::min<double>(comparison.max_distance.value_or(HUGE_VAL), pairs.slots));
  return pairs;
}

class SlotSource final : public PairSource {
 public:
  SlotSource(const Device& device, const Comparison& comparison)
      : device_(device), comparison_(comparison), pairs_(describe_slots(comparison)), skips_(comparison) {
    const std::int64_t side = pairs_.slots > 8192 ? 256 : 512;
    const std::int64_t rows = comparison.rows().count();
    const std::int64_t height = std::min(side, ceil_div(rows, points::kBlockRows) * points::kBlockRows);
    tiles_ = {rows, comparison.input.count(), pairs_.one_set ? side : height, side, pairs_.one_set};
  }

  Score max_score() const override { return pairs_.max_score; }

  // Counts may need a wider type than they have.
  std::int64_t bytes() const override {
    const Type widest = std::max(comparison_.input.slots().values.type(), comparison_.rows().slots().values.type());
    const auto size = std::max<std::int64_t>(size_of(widest), pairs_.metric == Metric::minmax ? 4 : 1);
    const bool converts = pairs_.metric == Metric::minmax || comparison_.queries;
    const std::int64_t uploaded = comparison_.input.bytes() + (comparison_.queries ? comparison_.queries->bytes() : 0);
    return (tiles_.columns + kPanelBytes + (converts ? tiles_.rows : 0)) * pairs_.slots * size +
           (tiles_.rows + tiles_.columns) * (pairs_.slots / 8 + 12) + (kOnHost ? 0 : uploaded) + skips_.bytes();
  }

  // Lists may ask for the rows' own scores at once, so these are measured here.
  void load() override {
    input_ = MeasuredSlots(device_, comparison_.input.slots(), pairs_.metric);
    queries_ = comparison_.queries ? MeasuredSlots(device_, comparison_.queries->slots(), pairs_.metric) : input_;
    skips_.upload(device_);
    pairs_.input = input_.side();
    pairs_.queries = queries_.side();
    pairs_.type = std::max(input_.type, queries_.type);
    pairs_.skips = skips_.view();
  }

  EnginePlan plan() override {
    const std::int64_t pairs = kSlotsAtOnce * (kOnHost ? device_.concurrency() : 1) / (pairs_.slots + 128);
    return {.kernel = comparison_.portable ? "portable" : kSlotKernel,
            .tiles = tiles_.count(),
            .first_batch = pairs / (std::min(tiles_.rows + 16, tiles_.height) * tiles_.width) + 1,
            .tiling = fmt::format("slots, {} by {}", tiles_.height, tiles_.width),
            .stripe_rows = ceil_div(pairs / tiles_.columns + 1, points::kBlockRows) * points::kBlockRows};
  }

  void run(const Region& region, const Reducer& reducer) override {
    if (panels_.size() == 0) pack();
    const auto meet = [&](const points::Blocks& blocks) {
      (comparison_.portable ? meet_slots_portably : meet_slots)(device_, {pairs_, reducer, blocks});
    };
    if (region.tiles.count() > 0) meet(points::Blocks(tiles_, region.tiles.first, region.tiles.end));
    for (const Patch& patch : region.patches) meet(points::Blocks(patch));
  }

  State identity() const override {
    State identity = shared_identity(comparison_, pairs_.metric, pairs_.max_score, skips_.identity(device_),
                                     [&](const RowSet& rows) { return slots_identity(device_, rows.slots()); });
    identity["min_sites"] = Array::scalar(pairs_.min_sites);
    return identity;
  }

  Comparison on_device() const override { return with_rows(comparison_, input_.set, queries_.set); }

  Array own_scores() const override {
    const auto scores = device_.allocate<Score>("slots::own_scores", tiles_.columns);
    const std::uint32_t* const totals = pairs_.metric == Metric::minmax ? pairs_.input.totals : nullptr;
    device_.for_each("slots::own_scores", scores.size(), OwnSlotScores{totals, pairs_.scale.worst(), scores.data()});
    return scores.array();
  }

 private:
  // At the first pair, since a source may be asked only to check its rows.
  void pack() {
    const Array& stored = queries_.set.values;
    rows_ = stored.type() == pairs_.type ? stored : copy_slots(device_, queries_.set, pairs_.type, 1);
    panels_ = copy_slots(device_, input_.set, pairs_.type, kPanelBytes / static_cast<int>(size_of(pairs_.type)));
    pairs_.rows = rows_.data();
    pairs_.panels = panels_.data();
  }

  Device device_;
  Comparison comparison_;
  SlotPairs pairs_;
  SkipArrays skips_;
  points::RoundRobin tiles_{};
  MeasuredSlots input_;
  MeasuredSlots queries_;  // in one set, the input again
  Array rows_;
  Array panels_;
};

}  // namespace

Scoring slot_scoring(const Comparison& comparison) {
  const std::int64_t slots = comparison.width();
  if (const std::int64_t of_queries = comparison.rows().slots().slots; of_queries != slots) {
    refuse("the queries have {}, but the input has {}", counted(of_queries, "slot"), slots);
  }
  if (slots < 1 || slots > kMostSlots) refuse("rows may have from 1 to {} slots, not {}", kMostSlots, slots);
  return {.metric = comparison.metric, .width = slots};
}

std::unique_ptr<PairSource> make_slot_source(const Device& device, const Comparison& comparison) {
  return std::make_unique<SlotSource>(device, comparison);
}

Array own_slot_similarities(const Comparison& comparison) {
  const SlotSet& set = comparison.input.slots();
  const std::int64_t row_bytes = set.bytes() / set.rows;
  std::vector<double> similarities(set.rows, 1);
  for (std::int64_t row = 0; row < set.rows && comparison.metric == Metric::minmax; ++row) {
    const auto bytes = set.values.bytes().subspan(row * row_bytes, row_bytes);
    if (std::ranges::count(bytes, std::byte{0}) == row_bytes) similarities[row] = 0;
  }
  return Array(std::move(similarities));
}

SlotSet gather_slots(const Device& device, const SlotSet& all, const Array& numbers) {
  return {numbers.size(), all.slots, copy_slots(device, all, all.values.type(), 1, numbers)};
}

State save_slot_comparison(const Device& device, const Comparison& comparison) {
  const SlotSet& input = comparison.input.slots();
  return {{"rows", Array::scalar(input.rows)},
          {"width", Array::scalar(input.slots)},
          {"min_sites", Array::scalar(comparison.min_sites)},
          {"limit", comparison.min_similarity ? Array::text(*comparison.min_similarity)
                                              : Array::scalar(comparison.max_distance.value_or(0))},
          {"slots", device.download(input.values)}};
}

Comparison restore_slot_comparison(const State& saved) {
  SlotSet input{saved_number(saved, "rows", 1, kMostSearchRows), saved_number(saved, "width", 1, kMostSlots)};
  input.values = entry(saved, "slots", input.rows * input.slots);
  if (input.values.type() > Type::u64) refuse("the saved state has slots that cannot be");
  Comparison comparison{.input = std::move(input), .metric = saved_metric(saved)};
  comparison.min_sites = scalar<std::int64_t>(saved, "min_sites");
  if (is_similarity(comparison.metric)) {
    comparison.min_similarity = text(saved, "limit");
  } else {
    comparison.max_distance = scalar<double>(saved, "limit");
  }
  return comparison;
}

}  // namespace everypair::detail
