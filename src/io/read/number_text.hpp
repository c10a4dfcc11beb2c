// Numbers as programs and people write them.
#pragma once
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace everypair::detail {

// Whether all of `text` is a number as C writes it, with no plus sign.
template <class Number>
bool parse_exactly(std::string_view text, Number& value) {
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return stop == end && error == std::errc();
}

// Moves `at` past the commonest kind of number: a minus, and up to 15 digits around `mark`. The digits and the power of
// ten are then exact, so their quotient is rounded correctly.
inline bool take_short_decimal(const char*& at, const char* end, char mark, double& value) {
  static constexpr std::array<double, 16> kPowers{1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  static constexpr std::array<double, 2> kSigns{1, -1};
  const int minus = at != end && *at == '-' ? 1 : 0;
  at += minus;
  std::uint64_t digits = 0;
  const auto take_digits = [&] {
    const char* const start = at;
    for (; at != end && static_cast<unsigned>(*at - '0') < 10; ++at) digits = 10 * digits + (*at - '0');
    return at - start;
  };
  const std::ptrdiff_t whole = take_digits();
  std::ptrdiff_t decimals = 0;
  if (at != end && *at == mark) {
    ++at;
    decimals = take_digits();
    if (decimals == 0) return false;
  }
  if (whole == 0 || whole + decimals >= std::ssize(kPowers)) return false;
  value = static_cast<double>(static_cast<std::int64_t>(digits)) / kPowers[decimals] * kSigns[minus];
  return true;
}

// Also takes a leading +, the typographic minus, Fortran's D exponent and a decimal comma. Too large is no number.
std::optional<double> parse_number(std::string_view text);

// An empty cell, NA, null and the like.
bool is_missing(std::string_view text);

// A digit after at most a sign and a point: a number, or a failed attempt at one.
bool starts_like_number(std::string_view text);

// Such as 1,234.
bool may_group_thousands(std::string_view text);

}  // namespace everypair::detail
