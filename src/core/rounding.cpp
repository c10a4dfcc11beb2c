// An integer loses digits where it has more significant bits, and more significant decimals, than the type holds.
#include "everypair/core/rounding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "everypair/core/text.hpp"

namespace everypair::detail {

bool loses_digits(std::uint64_t magnitude, Type real) {
  if (magnitude == 0 || magnitude >> std::countr_zero(magnitude) >> (real == Type::f32 ? 24 : 53) == 0) return false;
  while (magnitude % 10 == 0) magnitude /= 10;
  return magnitude >= (real == Type::f32 ? 1'000'000 : 1'000'000'000'000'000);
}

bool loses_digits(std::string_view cell, Type real) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  if (cell.empty() || !std::ranges::all_of(cell, is_digit)) return false;
  std::uint64_t magnitude = 0;
  if (parse_exactly(cell, magnitude)) return loses_digits(magnitude, real);
  return cell.find_last_not_of('0') - cell.find_first_not_of('0') >= 15;
}

std::string rounding_warning(const std::string& place, const std::string& column, std::string_view integer, Type real) {
  const bool double_helps = real == Type::f32 && !loses_digits(integer, Type::f64);
  return fmt::format("{}: {} in column {} is rounded, as integers past 2^{} are; {}", place, shown(integer),
                     shown(column), real == Type::f32 ? 24 : 53,
                     double_helps ? "--precision double keeps it" : "only --id and --skip-same take a column exactly");
}

}  // namespace everypair::detail
