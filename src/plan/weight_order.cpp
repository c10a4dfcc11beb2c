// A counting sort, and two binary searches for each stripe and panel.
#include "everypair/plan/weight_order.hpp"

#include <algorithm>
#include <numeric>

namespace everypair::detail {
namespace {

using Weights = std::span<const std::uint32_t>;

constexpr std::int64_t kStripeRows = Patch::kColumnStep;

// The places of those ascending weights that can pass with a row from `lightest` to `heaviest`.
std::pair<std::int64_t, std::int64_t> partners_in(Weights weights, const WeightBound& bound, std::int64_t lightest,
                                                  std::int64_t heaviest) {
  return {std::lower_bound(weights.begin(), weights.end(), bound.least(lightest)) - weights.begin(),
          std::upper_bound(weights.begin(), weights.end(), bound.most(heaviest)) - weights.begin()};
}

std::vector<std::uint32_t> sorted_sample(Weights weights) {
  std::vector<std::uint32_t> sample(std::min<std::size_t>(weights.size(), 509));
  for (std::size_t n = 0; n < sample.size(); ++n) sample[n] = weights[n * weights.size() / sample.size()];
  std::ranges::sort(sample);
  return sample;
}

}  // namespace

WeightOrder order_by_weight(Weights weights, std::int64_t first_row, std::int64_t panel_rows) {
  WeightOrder order{std::vector<RowNumber>(weights.size()), std::vector<std::uint32_t>(weights.size()), panel_rows};
  const auto [lightest, heaviest] = std::ranges::minmax(weights);
  for (std::int64_t first = 0; first < std::ssize(weights); first += panel_rows) {
    const std::int64_t end = std::min(first + panel_rows, std::ssize(weights));
    std::vector<RowNumber> places(heaviest - lightest + 1);
    for (std::int64_t row = first; row < end; ++row) ++places[weights[row] - lightest];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), static_cast<RowNumber>(first));
    for (std::int64_t row = first; row < end; ++row) {
      const RowNumber place = places[weights[row] - lightest]++;
      order.numbers[place] = static_cast<RowNumber>(first_row + row);
      order.weights[place] = weights[row];
    }
  }
  return order;
}

std::vector<Patch> stripes_that_may_pass(const WeightOrder& rows, const WeightOrder& columns, const WeightBound& bound,
                                         const Patch& wanted) {
  std::vector<Patch> stripes;
  const std::int64_t step = columns.panel_rows;
  for (std::int64_t left = wanted.first_column / step * step; left < wanted.end_column; left += step) {
    const Weights panel = Weights(columns.weights).subspan(left, std::min(step, std::ssize(columns.weights) - left));
    for (std::int64_t top = 0; top < std::ssize(rows.weights); top += kStripeRows) {
      const std::int64_t bottom = std::min(top + kStripeRows, std::ssize(rows.weights));
      const auto [first, end] = partners_in(panel, bound, rows.weights[top], rows.weights[bottom - 1]);
      const std::int64_t start = wanted.upper ? top : (left + first) / Patch::kColumnStep * Patch::kColumnStep;
      const Patch stripe{top, bottom, start, left + end, wanted.upper};
      if (first < end && stripe.first_column_of(top) < stripe.end_column) stripes.push_back(stripe);
    }
  }
  return stripes;
}

double share_that_may_pass(Weights rows, Weights columns, const WeightBound& bound) {
  const std::vector<std::uint32_t> of_rows = sorted_sample(rows);
  const std::vector<std::uint32_t> of_columns = sorted_sample(columns);
  std::int64_t pairs = 0;
  for (const std::uint32_t weight : of_rows) {
    const auto [first, end] = partners_in(of_columns, bound, weight, weight);
    pairs += std::max<std::int64_t>(end - first, 0);
  }
  return static_cast<double>(pairs) / static_cast<double>(of_rows.size() * of_columns.size());
}

}  // namespace everypair::detail
