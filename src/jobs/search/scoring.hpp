// What a search's scores mean, which is all that its fold need know of the rows.
#pragma once
#include <vector>

#include "everypair/core/result.hpp"
#include "everypair/kernels/bits/metrics/tversky.hpp"
#include "everypair/kernels/metric.hpp"
#include "everypair/sweep/placed_rows.hpp"

namespace everypair::detail {

inline constexpr std::int64_t kMostSearchRows = (std::int64_t{1} << 31) - 1;
inline constexpr std::int64_t kMostBitWidth = (std::int64_t{1} << 30) - 1;

struct Scoring {
  Metric metric = Metric::hamming;
  std::int64_t width = 0;  // as users know it
  Tversky tversky{};
  bool points = false;

  // The column of distances or similarities in a list.
  Field value_field() const;

  // Of a similarity's fraction.
  std::int64_t most_denominator() const;
  ScoreScale scale() const;

  // Adds itself to a recipe.
  State with(State recipe) const;
  static Scoring restore(const State& recipe);
};

std::vector<Field> pair_fields(const Field& value);

inline ValueColumn value_column(const Array& column) {
  return {column.data_if<std::int32_t>(), column.data_if<double>()};
}

// A number in a recipe, which may come from a file.
std::int64_t saved_number(const State& recipe, const std::string& name, std::int64_t least, std::int64_t most);
Metric saved_metric(const State& recipe);
Array metric_array(Metric metric);

}  // namespace everypair::detail
