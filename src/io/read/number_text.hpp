// Numbers as programs and people write them.
#pragma once
#include <optional>
#include <string_view>

#include "everypair/core/text.hpp"

namespace everypair::detail {

// Also takes a leading +, the typographic minus, Fortran's D exponent and a decimal comma. Too large is no number.
std::optional<double> parse_number(std::string_view text);

// An empty cell, NA, null and the like.
bool is_missing(std::string_view text);

// A digit after at most a sign and a point: a number, or a failed attempt at one.
bool starts_like_number(std::string_view text);

// Such as 1,234.
bool may_group_thousands(std::string_view text, char mark = ',');

}  // namespace everypair::detail
