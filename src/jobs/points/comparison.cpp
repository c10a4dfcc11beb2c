// Sizes and limits of a comparison of points, and its saved form.
#include <charconv>
#include <cmath>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/text.hpp"
#include "everypair/jobs/points/rows.hpp"
#include "everypair/jobs/points/source.hpp"
#include "everypair/jobs/points/space.hpp"

namespace everypair::detail {

std::optional<double> point_limit(const Comparison& comparison) {
  if (!comparison.min_similarity) return comparison.max_distance;
  std::string_view text = *comparison.min_similarity;
  if (text.starts_with('+')) text.remove_prefix(1);
  double limit = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), limit);
  if (error != std::errc() || end != text.data() + text.size() || std::isnan(limit)) {
    refuse("the minimum similarity must be a number, not '{}'", shown(text));
  }
  return limit;
}

void check_point_metric(const Comparison& comparison) {
  comparison.is_symmetric();  // refuses Tversky's weights
  const double limit = point_limit(comparison).value_or(0);
  if (comparison.metric == Metric::cosine && std::abs(limit) > 1) {
    refuse("the minimum similarity of a cosine must be from -1 to 1, not {}", limit);
  }
}

Scoring point_scoring(const Comparison& comparison) {
  const std::int64_t dimensions = comparison.width();
  if (const std::int64_t of_queries = comparison.rows().points().dimensions; of_queries != dimensions) {
    refuse("the queries have {}, but the input has {}", counted(of_queries, "dimension"), dimensions);
  }
  if (dimensions < 1 || dimensions > kMostPointDimensions) {
    refuse("points may have from 1 to {} dimensions, not {}", kMostPointDimensions, dimensions);
  }
  check_space(comparison);
  return {.metric = comparison.metric, .width = dimensions, .points = true};
}

Array own_point_similarities(const Comparison& comparison) {
  const points::Side side = side_of(comparison.input.points());
  const points::Pairs pairs{side, side, comparison.width(), Metric::dot};
  std::vector<double> similarities(side.rows);
  for (RowNumber row = 0; row < side.rows; ++row) {
    if (comparison.metric == Metric::dot) similarities[row] = pairs.value(row, row);
    for (std::int64_t k = 0; comparison.metric == Metric::cosine && similarities[row] == 0 && k < pairs.dimensions;
         ++k) {
      similarities[row] = side.element(row * pairs.dimensions + k) != 0 ? 1 : 0;
    }
  }
  return Array(std::move(similarities));
}

State save_point_comparison(const Device& device, const Comparison& comparison) {
  const PointSet& input = comparison.input.points();
  State saved = save_space(comparison);
  saved.insert({{"rows", Array::scalar(input.rows)},
                {"dimensions", Array::scalar(input.dimensions)},
                {"limit", Array::scalar(point_limit(comparison).value_or(0))},
                {"points", device.download(input.values)}});
  return saved;
}

Comparison restore_point_comparison(const State& saved) {
  PointSet input{saved_number(saved, "rows", 1, kMostSearchRows),
                 saved_number(saved, "dimensions", 1, kMostPointDimensions)};
  input.values = entry(saved, "points", input.rows * input.dimensions);
  const Type type = input.values.type();
  if (type != Type::f64 && type != Type::f32 && type != Type::u16) refuse("the saved state has points that cannot be");
  Comparison comparison{.input = std::move(input), .metric = saved_metric(saved)};
  restore_space(saved, comparison);
  if (is_similarity(comparison.metric)) {
    comparison.min_similarity = fmt::format("{}", scalar<double>(saved, "limit"));
  } else {
    comparison.max_distance = scalar<double>(saved, "limit");
  }
  return comparison;
}

}  // namespace everypair::detail
