// Where the order of the pairs does not matter, all rows are ordered once, and the stripes that remain are the job's
// tiles. Hits must come by (i, j), so there each patch orders its own rows, and meets the panels that it overlaps.
#include "everypair/jobs/bits/by_weight.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "everypair/kernels/bits/whole_rows.hpp"
#include "everypair/plan/tile_list.hpp"

namespace everypair::detail {
namespace {

// Hits are found for this many queries at a time, so that each stripe of 512 holds only a sixteenth of their weights.
constexpr std::int64_t kOrderedRows = 16 * Patch::kColumnStep;

// But a job can stop only between batches, so a thread gets no more pairs than this, which take a few seconds.
constexpr std::int64_t kMostPairsOfThread = std::int64_t{1} << 33;

class EngineByWeight final : public Engine {
 public:
  EngineByWeight(const EngineSetup& setup, MakeEngine make_engine, Array weights,
                 std::shared_ptr<const OrderedRows> input)
      : setup_(setup), make_engine_(make_engine), weights_(std::move(weights)), input_(std::move(input)) {}

  EnginePlan plan() override {
    const std::int64_t rows = setup_.pairs.queries.rows;
    if (streams()) {
      const std::int64_t affordable = kMostPairsOfThread * setup_.device.concurrency() / setup_.pairs.input.rows + 1;
      const std::int64_t batch = std::min(kOrderedRows, affordable);
      start_on(0, std::min({rows, batch, end_of_panel(0)}));
      return {.kernel = plan_.kernel + ", by weight", .stripe_rows = std::max(plan_.stripe_rows, batch)};
    }
    start_on(0, rows);
    tiles_ = TileList(stripes({0, rows, 0, pairs_.input.rows, pairs_.one_set}));
    // The engine's own first batch, as a share of all pairs.
    const double share = static_cast<double>(plan_.first_batch) / static_cast<double>(plan_.tiles);
    const double all = static_cast<double>(ceil_div(rows, Patch::kColumnStep)) *
                       static_cast<double>(ceil_div(pairs_.input.rows, TileList::kTileColumns)) /
                       (pairs_.one_set ? 2 : 1);
    return {
        .kernel = plan_.kernel + ", by weight",
        .tiles = tiles_.count(),
        .first_batch = std::llround(share * all) + 1,
        .tiling = "by weight, " + std::to_string(Patch::kColumnStep) + " by " + std::to_string(TileList::kTileColumns)};
  }

  double work_before(std::int64_t tile) const override { return tiles_.work_before(tile); }

  void run(const Region& region, const Reducer& reducer) override {
    if (!streams()) return run_listed(tiles_.patches_of(region.tiles), reducer);
    for (const Patch& patch : region.patches) {
      for (std::int64_t row = patch.first_row; row < patch.end_row; row = end_row_) {
        const std::int64_t end = std::min(patch.end_row, end_of_panel(row));
        if (row != first_row_ || end != end_row_) start_on(row, end);
        run_listed(stripes({row, end, patch.first_column_of(row), patch.end_column}), reducer);
      }
    }
  }

  std::optional<std::uint64_t> pairs_evaluated() const override { return evaluated_; }

  const Hit* sort_hits(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) override {
    return engine_->sort_hits(device, patch, hits, spare, count);
  }

 private:
  bool streams() const { return is_one_of<Hits>(setup_.kind); }

  // In one set, rows are ordered together only with those that need the same panels.
  std::int64_t end_of_panel(std::int64_t row) const {
    const std::int64_t size = input_->order.panel_rows;
    return setup_.pairs.one_set ? (row / size + 1) * size : setup_.pairs.queries.rows;
  }

  // Makes an engine for these queries.
  void start_on(std::int64_t first_row, std::int64_t end_row) {
    setup_.device.fence();
    engine_.reset();
    first_row_ = first_row;
    end_row_ = end_row;
    pairs_ = setup_.pairs;
    pairs_.one_set = pairs_.one_set && !streams();
    if (!pairs_.one_set) {
      const auto weights = weights_.as<const std::uint32_t>().subspan(first_row, end_row - first_row);
      queries_.emplace(setup_.device, pairs_.queries.bits, order_by_weight(weights, first_row, end_row - first_row));
    }
    pairs_.queries = queries().side();
    pairs_.input = input_->side();
    engine_ = make_engine_({setup_.device, pairs_, setup_.kind, input_->packed});
    engine_->load();
    plan_ = engine_->plan();
  }

  const OrderedRows& queries() const { return queries_ ? *queries_ : *input_; }

  std::vector<Patch> stripes(const Patch& wanted) const {
    return stripes_that_may_pass(queries().order, input_->order, weight_bound_of(pairs_), wanted);
  }

  void run_listed(const std::vector<Patch>& patches, const Reducer& reducer) {
    for (const Patch& patch : patches) {
      for (std::int64_t i = patch.first_row; i < patch.end_row; ++i) {
        evaluated_ += std::max<std::int64_t>(patch.end_column - patch.first_column_of(i), 0);
      }
    }
    if (!patches.empty()) engine_->run({.patches = patches}, reducer);
  }

  EngineSetup setup_;
  MakeEngine make_engine_;
  Array weights_;
  std::shared_ptr<const OrderedRows> input_;
  TileList tiles_;
  std::uint64_t evaluated_ = 0;

  std::int64_t first_row_ = 0;
  std::int64_t end_row_ = 0;
  std::optional<OrderedRows> queries_;
  BitPairs pairs_;
  std::unique_ptr<Engine> engine_;
  EnginePlan plan_;
};

}  // namespace

OrderedRows::OrderedRows(const Device& device, const WordRows& all, WeightOrder in_order)
    : order(std::move(in_order)),
      numbers(device.upload("bits::numbers", Array::borrow(order.numbers.data(), std::ssize(order.numbers)))),
      weights(device.upload("bits::weights", Array::borrow(order.weights.data(), std::ssize(order.weights)))),
      words(gather_rows(device, all, numbers)) {}

BitSide OrderedRows::side() const {
  return {.rows = numbers.size(),
          .bits = {words.data(), words.size() / numbers.size()},
          .weights = weights.data_if<std::uint32_t>(),
          .numbers = numbers.data_if<RowNumber>()};
}

std::shared_ptr<const OrderedRows> order_input(const Device& device, const BitPairs& pairs,
                                               std::span<const std::uint32_t> weights, std::int64_t panels, bool pack) {
  const std::int64_t panel_rows = ceil_div(pairs.input.rows, panels * Patch::kColumnStep) * Patch::kColumnStep;
  const auto input = std::make_shared<OrderedRows>(device, pairs.input.bits, order_by_weight(weights, 0, panel_rows));
  BitPairs ordered = pairs;
  ordered.queries = ordered.input = input->side();
  if (pack) input->packed = pack_input(device, ordered);
  return input;
}

// More panels bring one set nearer to its triangle, but each is ordered more coarsely.
std::int64_t panels_for(const EngineSetup& setup) {
  if (!setup.pairs.one_set || !is_one_of<Hits>(setup.kind)) return 1;
  return std::clamp<std::int64_t>(std::llround(std::sqrt(static_cast<double>(setup.pairs.input.rows) / 3000)), 1, 16);
}

// A stripe reaches past the columns that a row needs by its own height, and by the rounding of its first column.
bool ordering_pays(const EngineSetup& setup, double share) {
  constexpr double kMostShare = 0.75;
  const auto panels = static_cast<double>(panels_for(setup));
  const double beyond = 1.5 * Patch::kColumnStep * panels / static_cast<double>(setup.pairs.input.rows);
  const bool whole_panels = setup.pairs.one_set && is_one_of<Hits>(setup.kind);
  return (share + beyond) * (whole_panels ? 1 + 1 / panels : 1) < kMostShare;
}

std::unique_ptr<Engine> make_engine_by_weight(const EngineSetup& setup, MakeEngine make_engine, const Array& weights,
                                              std::shared_ptr<const OrderedRows> input) {
  return std::make_unique<EngineByWeight>(setup, make_engine, weights, std::move(input));
}

}  // namespace everypair::detail
