// What all kinds of rows share in a comparison, and the choice among their sources.
#include "everypair/jobs/bits/source.hpp"

#include "everypair/core/fail.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/jobs/points/source.hpp"
#include "everypair/jobs/search/skip_arrays.hpp"
#include "everypair/jobs/slots/source.hpp"

namespace everypair::detail {
namespace {

void check_count(const RowSet& rows, const char* name) {
  if (rows.count() == 0) refuse("there are no rows in the {}", name);
  if (rows.count() > kMostSearchRows) refuse("{} rows are too many: the limit is {}", rows.count(), kMostSearchRows);
}

const char* kind_of(const RowSet& rows) { return rows.has_points() ? "points" : rows.has_slots() ? "slots" : "bits"; }

}  // namespace

std::int64_t Comparison::pairs() const { return rows().count() * partners() / (meets_each_pair_once() ? 2 : 1); }

std::int64_t Comparison::width() const {
  if (input.has_points()) return input.points().dimensions;
  if (input.has_slots()) return input.slots().slots;
  return metric == Metric::snp ? input.bit_set().sites : input.bit_set().bits.width;
}

void check_metric(const Comparison& comparison) {
  const char* const name = metric_name(comparison.metric);
  const bool points = comparison.input.has_points();
  if (!(points ? serves_points : comparison.input.has_slots() ? serves_slots : serves_bits)(comparison.metric)) {
    refuse("{} is not a metric of {}", name, kind_of(comparison.input));
  }
  if (comparison.metric == Metric::formula && !comparison.formula) refuse("the metric is a formula, but there is none");
  if (is_similarity(comparison.metric)) {
    if (comparison.max_distance) refuse("{} gives a similarity, so its limit is a minimum similarity", name);
  } else {
    if (comparison.min_similarity) refuse("{} gives a distance, so its limit is a maximum distance", name);
    const double limit = comparison.max_distance.value_or(0);
    if (!(limit >= 0) && !(comparison.formula && limit < 0)) refuse("the maximum distance must be at least 0");
  }
  if (comparison.min_sites > 0 && !has_sites(comparison.metric))
    refuse("only sequences and alleles have sites to count");
  (points ? check_point_metric : check_bit_metric)(comparison);
}

Scoring scoring_of(const Comparison& comparison) {
  check_count(comparison.input, "input");
  check_count(comparison.rows(), "queries");
  if (std::string_view(kind_of(comparison.rows())) != kind_of(comparison.input)) {
    refuse("the queries are {}, but the input holds {}", kind_of(comparison.rows()), kind_of(comparison.input));
  }
  check_metric(comparison);
  if (comparison.input.has_slots()) return slot_scoring(comparison);
  return (comparison.input.has_points() ? point_scoring : bit_scoring)(comparison);
}

State shared_identity(const Comparison& comparison, Metric metric, Score limit, State of_skips,
                      const std::function<Array(const RowSet&)>& of_rows) {
  of_skips.merge(State{{"metric", metric_array(metric)},
                       {"limit", Array::scalar(limit)},
                       {"input", of_rows(comparison.input)},
                       {"queries", comparison.queries ? of_rows(*comparison.queries) : Array::text("none")}});
  return of_skips;
}

Comparison with_rows(Comparison comparison, RowSet input, RowSet queries) {
  comparison.input = std::move(input);
  if (comparison.queries) comparison.queries = std::move(queries);
  return comparison;
}

std::unique_ptr<PairSource> make_source(const Device& device, const Comparison& comparison, const Reducer& kind) {
  scoring_of(comparison);
  if (comparison.formula) return make_formula_source(device, comparison);
  if (comparison.input.has_slots()) return make_slot_source(device, comparison);
  return (comparison.input.has_points() ? make_point_source : make_bit_source)(device, comparison, kind);
}

// The memory is not the workspace's, for it outlives the call.
std::shared_ptr<const PreparedInput> prepare_input(const Context& context, const Comparison& comparison) {
  if (comparison.input.has_slots()) return nullptr;
  return (comparison.input.has_points() ? prepare_points : prepare_bits)(Device(context.space), comparison);
}

Array own_similarities(const Comparison& comparison) {
  if (comparison.input.has_slots()) return own_slot_similarities(comparison);
  return (comparison.input.has_points() ? own_point_similarities : own_bit_similarities)(comparison);
}

Comparison subset_of(const Device& device, const Comparison& comparison, std::span<const RowNumber> rows,
                     std::span<const RowNumber> queries) {
  const auto gather = [&](std::span<const RowNumber> some) -> RowSet {
    const Array numbers = device.upload("search::numbers", Array::borrow(some.data(), std::ssize(some)));
    if (comparison.input.has_points()) return gather_points(device, comparison.input.points(), numbers);
    if (comparison.input.has_slots()) return gather_slots(device, comparison.input.slots(), numbers);
    return gather_bits(device, comparison.input.bit_set(), numbers);
  };
  Comparison subset = comparison;
  subset.is_subset = true;
  restrict_skips(device, rows, queries, subset);
  if (std::ssize(rows) < comparison.input.count() || !std::ranges::is_sorted(rows)) {
    subset.input = gather(rows);
    subset.prepared = nullptr;
  }
  if (!queries.empty()) subset.queries = gather(queries);
  return subset;
}

State save_comparison(const Device& device, const Comparison& comparison) {
  const auto save_others = comparison.input.has_slots() ? save_slot_comparison : save_bit_comparison;
  State saved = (comparison.input.has_points() ? save_point_comparison : save_others)(device, comparison);
  saved["metric"] = metric_array(comparison.metric);
  if (comparison.groups.size() > 0) saved["groups"] = device.download(comparison.groups);
  if (comparison.skip.size() > 0) saved["skip"] = comparison.skip;
  return saved;
}

Comparison restore_comparison(const State& saved) {
  const auto restore_others = saved.contains("slots") ? restore_slot_comparison : restore_bit_comparison;
  Comparison comparison = (saved.contains("points") ? restore_point_comparison : restore_others)(saved);
  if (saved.contains("groups")) comparison.groups = saved.at("groups");
  if (saved.contains("skip")) comparison.skip = saved.at("skip");
  scoring_of(comparison);
  return comparison;
}

}  // namespace everypair::detail
