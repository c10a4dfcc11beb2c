// The tile plan of a search by a similarity's limit: rows in the order of their weights, and the stripes of pairs that
// the weights do not rule out.
#pragma once
#include <span>
#include <vector>

#include "everypair/kernels/bits/metrics/similarity.hpp"
#include "everypair/kernels/patch.hpp"

namespace everypair::detail {

// Each panel of `panel_rows` consecutive rows is ordered by itself, so that a range of the rows' own numbers still
// lies in few places.
struct WeightOrder {
  std::vector<RowNumber> numbers;      // of the row at each place
  std::vector<std::uint32_t> weights;  // ascending within a panel
  std::int64_t panel_rows = 0;
};

// Of the rows from `first_row` on, which have these weights. Ties go to the lower row.
WeightOrder order_by_weight(std::span<const std::uint32_t> weights, std::int64_t first_row, std::int64_t panel_rows);

// Patches, in these orders, that hold once each pair that may pass and whose column's own number lies in `wanted`.
// That may be `upper` only where the rows are the columns, in one panel.
std::vector<Patch> stripes_that_may_pass(const WeightOrder& rows, const WeightOrder& columns, const WeightBound& bound,
                                         const Patch& wanted);

// The share of the pairs that the weights leave, going by a sample.
double share_that_may_pass(std::span<const std::uint32_t> rows, std::span<const std::uint32_t> columns,
                           const WeightBound& bound);

}  // namespace everypair::detail
