// Limits and weights as they were typed, turned into fractions with no rounding. A decimal may have an exponent.
#pragma once
#include <string_view>

#include "everypair/kernels/bits/metrics/tversky.hpp"

namespace everypair::detail {

// The least fraction with a denominator of at most `most` that is no less than the decimal, or than its square.
// Refuses what is no number from 0 to 1.
Fraction least_fraction(std::string_view decimal, std::int64_t most, bool squared = false);

// Refuses what is no number from 0 up, and weights whose common denominator is too long.
Tversky tversky_weights(std::string_view alpha, std::string_view beta);

}  // namespace everypair::detail
