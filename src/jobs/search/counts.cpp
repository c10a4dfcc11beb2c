// The jobs that only count: how many rows pass with each row, and how many pairs fall in each bin.
#include <cmath>
#include <numeric>

#include "everypair/jobs/points/source.hpp"
#include "everypair/jobs/search/counter_fold.hpp"
#include "everypair/jobs/search/divisible_job.hpp"
#include "everypair/sweep/placed_rows.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kDefaultBins = 100;
constexpr std::int64_t kMostBins = 100'000'000;

class RowCountFold final : public CounterFold<std::uint32_t>, public RowFold {
 public:
  using CounterFold::CounterFold;

  Reducer reducer() const override { return RowCounts{data()}; }

  State recipe() const override {
    return {{"kind", Array::text("counts")}, {"rows", Array::scalar(size())}, {"partners", Array::scalar(most())}};
  }

  Result result() override { return {outline({}).shape, {count_column()}}; }

  RowPieces pieces(int ranks) const override { return RowPieces::for_ranks(size(), sizeof *data(), ranks); }

  State save_rows(RowRange rows) override {
    const State saved = save_places(rows);
    return entry(saved, "places").size() > 0 ? saved : State{};
  }

  void clear_rows(RowRange rows) override {
    device().clear(Buffer<std::uint32_t>(data() + rows.first, rows.count(), {}));
  }

  Result outline(const std::vector<State>& /*summaries*/) override {
    return {{Layout::rows, {{"count", Type::i64}}, size()}};
  }

  std::vector<Array> finish_rows(RowRange rows) override { return {count_column(rows)}; }
};

class HistogramFold final : public CounterFold<std::uint64_t> {
 public:
  // Sequences reach only as many bins as they have sites that vary.
  HistogramFold(const Device& device, Metric metric, std::int64_t bins, std::int64_t pairs, std::int64_t reached = 0)
      : CounterFold(device, bins, pairs), metric_(metric), reached_(reached) {}

  HistogramFold(const Device& device, Metric metric, const Array& edges, std::int64_t pairs)
      : HistogramFold(device, metric, edges.size() - 1, pairs, edges.size() - 1) {
    edges_ = edges;
    edges_on_device_ = device.upload("search::edges", edges);
  }

  Reducer reducer() const override { return HistogramBins{data(), reached_, edges_on_device_.data_if<double>()}; }

  State recipe() const override {
    State recipe{{"kind", Array::text("histogram")},
                 {"metric", metric_array(metric_)},
                 {"bins", Array::scalar(size())},
                 {"pairs", Array::scalar(most())}};
    if (has_edges()) recipe["edges"] = edges_;
    return recipe;
  }

  Result result() override {
    const Field value = Scoring{.metric = metric_, .points = has_edges()}.value_field();
    return {{Layout::records, {value, {"count", Type::i64}}, size()}, {names(), count_column()}};
  }

 private:
  bool has_edges() const { return edges_.size() > 0; }

  Array names() const {
    if (has_edges()) return edges_.slice(0, size());
    if (!is_similarity(metric_)) {
      std::vector<std::int32_t> distances(size());
      std::iota(distances.begin(), distances.end(), 0);
      return Array(std::move(distances));
    }
    std::vector<double> edges(size());
    for (std::int64_t bin = 0; bin < size(); ++bin) edges[bin] = static_cast<double>(bin) / static_cast<double>(size());
    return Array(std::move(edges));
  }

  Metric metric_;
  std::int64_t reached_;
  Array edges_;
  Array edges_on_device_;
};

State renumber_counts(State saved, const PanelBlock& block) {
  saved["places"] = rows_at(entry(saved, "places"), block.rows);
  return saved;
}

State merge_counts(const State& one, const State& other) {
  return merge_rows<std::uint32_t>(one, other, "counts", 1,
                                   [](const auto* a, const auto* b, auto* both) { *both = *a + *b; });
}

// `bins` is as in `make_histogram_job`.
template <class Bins, class MakeFold>
PanelReducer histogram_in_panels(const Bins& bins, const MakeFold& make_fold) {
  return {.make_job = [=](const Context& context,
                          const Comparison& block) { return make_histogram_job(context, block, bins); },
          .make_fold = [=](const auto&... /*unused*/) { return make_fold(); },
          .renumber = [](const State& saved, const PanelBlock&) { return saved; }};
}

}  // namespace

std::unique_ptr<Job> make_count_job(const Context& context, const Comparison& comparison) {
  need_limit(comparison);
  const Device device = device_of(context);
  const std::int64_t rows = comparison.rows().count();
  const std::int64_t partners = comparison.partners();
  const auto fold_of = [=](std::int64_t some) { return std::make_unique<RowCountFold>(device, some, partners); };
  return std::make_unique<DivisibleJob>(
      device, comparison,
      ReducerSetup{.kind = RowCounts{},
                   .options = {{"count", Array::text("yes")}},
                   .needs = {.host = 12 * rows, .device = 12 * rows, .output = 16 * rows},
                   .make_fold = [=](const PairSource&) { return fold_of(rows); }},
      PanelReducer{.make_job = make_count_job,
                   .make_fold = [=](RowRange some, const auto&... /*unused*/) { return fold_of(some.count()); },
                   .renumber = renumber_counts,
                   .merge = merge_counts,
                   .row_bytes = sizeof(std::uint32_t)});
}

std::unique_ptr<Job> make_histogram_job(const Context& context, const Comparison& comparison,
                                        std::optional<std::int64_t> bins) {
  const Metric metric = comparison.metric;
  if (comparison.input.has_points()) refuse("a histogram of points needs the edges of its bins");
  if (bins && !is_similarity(metric)) refuse("only similarities take a number of bins: distances have one each");
  if (bins && (*bins < 1 || *bins > kMostBins))
    refuse("the number of bins must be from 1 to {}, not {}", kMostBins, *bins);
  const std::int64_t count = is_similarity(metric) ? bins.value_or(kDefaultBins) : comparison.width() + 1;
  const std::int64_t reached = is_similarity(metric) ? count : comparison.reach() + 1;
  const std::int64_t pairs = comparison.pairs();
  const Device device = device_of(context);
  const auto make_fold = [=] { return std::make_unique<HistogramFold>(device, metric, count, pairs, reached); };
  return std::make_unique<DivisibleJob>(
      device, comparison,
      ReducerSetup{.kind = HistogramBins{nullptr, reached},
                   .options = {{"bins", Array::scalar(count)}},
                   .needs = {.host = 24 * count, .device = 24 * count, .output = 16 * count},
                   .make_fold = [=](const PairSource&) { return make_fold(); }},
      histogram_in_panels(bins, make_fold));
}

std::unique_ptr<Job> make_histogram_job(const Context& context, Comparison comparison, std::vector<double> edges) {
  if (!comparison.input.has_points()) refuse("edges are for a histogram of points: bits have bins of their own");
  const std::int64_t count = std::ssize(edges) - 1;
  if (count < 1 || count > kMostBins) refuse("a histogram needs from 2 to {} edges, not {}", kMostBins + 1, count + 1);
  for (std::size_t n = 0; n < edges.size(); ++n) {
    if (!std::isfinite(edges[n])) refuse("the edges must be finite, but one is {}", edges[n]);
    if (n > 0 && edges[n] <= edges[n - 1]) refuse("the edges must ascend, but {} follows {}", edges[n], edges[n - 1]);
  }
  // The far edge is a limit, past which a source may filter.
  const Metric metric = comparison.metric;
  if (is_similarity(metric)) {
    comparison.min_similarity =
        fmt::format("{}", metric == Metric::cosine ? std::clamp(edges[0], -1.0, 1.0) : edges[0]);
  } else {
    comparison.box.require_within_half("--edges: the last edge", edges.back());
    comparison.max_distance = std::max(edges.back(), 0.0);
  }
  const Array shared(edges);
  const Device device = device_of(context);
  if (comparison.weight) return make_weighted_histogram_job(device, comparison, shared);
  const auto make_fold = [=, pairs = comparison.pairs()] {
    return std::make_unique<HistogramFold>(device, metric, shared, pairs);
  };
  return std::make_unique<DivisibleJob>(
      device, comparison,
      ReducerSetup{.kind = HistogramBins{nullptr, count},
                   .options = {{"edges", shared}},
                   .needs = {.host = 24 * count, .device = 24 * count, .output = 16 * count},
                   .make_fold = [=](const PairSource&) { return make_fold(); }},
      histogram_in_panels(edges, make_fold));
}

std::unique_ptr<Fold> restore_counts(const Device& device, const State& recipe) {
  return std::make_unique<RowCountFold>(device, saved_number(recipe, "rows", 1, kMostSearchRows),
                                        saved_number(recipe, "partners", 0, kMostSearchRows));
}

std::unique_ptr<Fold> restore_histogram(const Device& device, const State& recipe) {
  const std::int64_t bins = saved_number(recipe, "bins", 1, kMostBitWidth + 1);
  const std::int64_t pairs = saved_number(recipe, "pairs", 0, kMostSearchRows * kMostSearchRows);
  if (!recipe.contains("edges")) return std::make_unique<HistogramFold>(device, saved_metric(recipe), bins, pairs);
  const auto edges = entry(recipe, "edges", bins + 1).as<const double>();
  return std::make_unique<HistogramFold>(device, saved_metric(recipe), Array(std::vector(edges.begin(), edges.end())),
                                         pairs);
}

}  // namespace everypair::detail
