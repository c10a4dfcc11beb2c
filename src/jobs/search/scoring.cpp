// Scales of scores, and the parts of recipes and saved states that searches share.
#include "everypair/jobs/search/scoring.hpp"

#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/kernels/bits/metrics/by_name.hpp"

namespace everypair::detail {

std::int64_t Scoring::most_denominator() const {
  if (serves_slots(metric)) return metric == Metric::minmax ? Fraction::kMostDenominator : width;
  return with_similarity(metric, tversky, [&](auto similarity) { return similarity.most_denominator(width); });
}

ScoreScale Scoring::scale() const {
  if (points) return ScoreScale::of_numbers(is_similarity(metric));
  if (!is_similarity(metric)) return ScoreScale::of_distances(width);
  const bool squared = with_similarity(metric, tversky, [](auto similarity) { return similarity.kSquared; });
  return ScoreScale::of_fractions(most_denominator(), squared);
}

State Scoring::with(State recipe) const {
  recipe["metric"] = metric_array(metric);
  recipe["width"] = Array::scalar(width);
  if (points) recipe["points"] = Array::text("yes");
  if (metric == Metric::tversky) recipe["weights"] = Array(std::vector{tversky.alpha, tversky.beta, tversky.unit});
  return recipe;
}

Scoring Scoring::restore(const State& recipe) {
  Scoring scoring{saved_metric(recipe), saved_number(recipe, "width", 1, kMostBitWidth), {}, recipe.contains("points")};
  if (scoring.metric == Metric::tversky) {
    const auto weights = entry(recipe, "weights", 3).as<const std::uint32_t>();
    scoring.tversky = {weights[0], weights[1], weights[2]};
  }
  const bool can_be = scoring.points
                          ? serves_points(scoring.metric)
                          : (serves_bits(scoring.metric) || serves_slots(scoring.metric)) &&
                                scoring.tversky.unit != 0 && scoring.most_denominator() <= Fraction::kMostDenominator;
  if (!can_be) refuse("the saved state has a metric that cannot be");
  return scoring;
}

Field Scoring::value_field() const {
  return is_similarity(metric) ? Field{"similarity", Type::f64} : Field{"distance", points ? Type::f64 : Type::i32};
}

std::vector<Field> pair_fields(const Field& value) {
  return {{"i", Type::i64, Role::query_row}, {"j", Type::i64, Role::input_row}, value};
}

std::int64_t saved_number(const State& recipe, const std::string& name, std::int64_t least, std::int64_t most) {
  const auto number = scalar<std::int64_t>(recipe, name);
  if (number < least || number > most) refuse("the saved state has {} as its '{}'", number, name);
  return number;
}

Metric saved_metric(const State& recipe) {
  return static_cast<Metric>(saved_number(recipe, "metric", 0, static_cast<std::int64_t>(kLastMetric)));
}

Array metric_array(Metric metric) { return Array::scalar(static_cast<std::int64_t>(metric)); }

}  // namespace everypair::detail
