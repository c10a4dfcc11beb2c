// Checks a comparison and turns it into what kernels take.
#pragma once
#include <string_view>

#include "everypair/jobs/bits/jobs.hpp"
#include "everypair/kernels/bits/pairs.hpp"

namespace everypair::detail {

inline constexpr std::int64_t kMostBitRows = (std::int64_t{1} << 31) - 1;
inline constexpr std::int64_t kMostBitWidth = (std::int64_t{1} << 30) - 1;

// The least fraction with a denominator of at most `width` that is no less than the decimal, which may have any length
// and an exponent. Refuses what is no number from 0 to 1.
Fraction least_fraction(std::string_view decimal, std::int64_t width);

// All but the pointers. Refuses what does not fit together.
BitPairs describe_pairs(const Comparison& comparison);

void need_limit(const Comparison& comparison);

// The metric and the limit, in a form that is the same for limits that mean the same.
State limit_identity(const BitPairs& pairs);

// The column of distances or similarities in a list.
Field value_field(Metric metric);
std::vector<Field> pair_fields(const Field& value);

// A number in a recipe, which may come from a file.
std::int64_t saved_number(const State& recipe, const std::string& name, std::int64_t least, std::int64_t most);
Metric saved_metric(const State& recipe);
Array metric_array(Metric metric);

}  // namespace everypair::detail
