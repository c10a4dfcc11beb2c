// Tells when an integer, such as an id or a time stamp, is rounded on its way into floating point.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "everypair/core/array.hpp"

namespace everypair::detail {

// In all of these, `real` is f32 or f64. Every integer of a smaller magnitude is exact.
inline double exact_integers_below(Type real) { return real == Type::f32 ? 0x1p24 : 0x1p53; }

// A round number such as 150000000000 loses no digit that was written, and does not count.
bool loses_digits(std::uint64_t magnitude, Type real);

// False where the cell is no integer.
bool loses_digits(std::string_view cell, Type real);

// `place` is the file, with the line or row of the integer.
std::string rounding_warning(const std::string& place, const std::string& column, std::string_view integer, Type real);

}  // namespace everypair::detail
