// Respells a number as C would write it, then parses that.
#include "everypair/io/read/number_text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <string>

#include "everypair/io/read/cells.hpp"

namespace everypair::detail {
namespace {

constexpr std::string_view kTypographicMinus = "\xe2\x88\x92";

// Returns whether it was a minus.
bool remove_sign(std::string_view& text) {
  for (const std::string_view sign : {std::string_view("+"), std::string_view("-"), kTypographicMinus}) {
    if (!text.starts_with(sign)) continue;
    text.remove_prefix(sign.size());
    return sign != "+";
  }
  return false;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  constexpr std::size_t kLongestNumber = 1100;  // the least double, written out in full
  text = trim(text);
  const double sign = remove_sign(text) ? -1 : 1;
  if (text.empty() || text.size() > kLongestNumber || text.front() == '-') return std::nullopt;

  std::array<char, kLongestNumber + 1> plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool between_digits = at > 0 && at + 1 < text.size() && is_digit(text[at - 1]) && is_digit(text[at + 1]);
    plain[at] = c == ',' && between_digits ? '.' : to_lower(c) == 'd' ? 'e' : c;
  }
  plain[text.size()] = '\0';

  double value = 0;
  const auto [stop, error] = std::from_chars(plain.data(), plain.data() + text.size(), value);
  if (stop != plain.data() + text.size()) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    value = std::strtod(plain.data(), nullptr);
    if (std::isinf(value)) return std::nullopt;
  }
  return sign * value;
}

bool is_missing(std::string_view text) {
  static constexpr std::array<std::string_view, 9> kWords{"",     "na",   "nan",  "-nan", "n/a",
                                                          "#n/a", "<na>", "null", "none"};
  text = trim(text);
  return std::any_of(kWords.begin(), kWords.end(),
                     [&](std::string_view word) { return equal_in_any_case(text, word); });
}

bool starts_like_number(std::string_view text) {
  remove_sign(text);
  if (text.starts_with('.')) text.remove_prefix(1);
  return !text.empty() && is_digit(text.front());
}

bool may_group_thousands(std::string_view text, char mark) {
  text = trim(text);
  remove_sign(text);
  const std::size_t place = text.find(mark);
  return place >= 1 && place <= 3 && text.front() != '0' && text.size() == place + 4 &&
         std::all_of(text.begin() + place + 1, text.end(), is_digit);
}

}  // namespace everypair::detail
