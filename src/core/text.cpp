// Compares and quotes text.
#include "everypair/core/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace everypair::detail {

bool equal_in_any_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](char x, char y) { return to_lower(x) == to_lower(y); });
}

std::string shown(std::string_view text) {
  constexpr std::size_t kMostBytes = 40;
  std::size_t size = std::min(text.size(), kMostBytes);
  while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80) --size;  // a whole UTF-8 character
  std::string result = "'";
  for (const unsigned char c : text.substr(0, size)) {
    const bool is_printable = c >= ' ' && c != 0x7f && (c < 0x80 || text.size() > 1);
    result += is_printable ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  }
  return result + (size < text.size() ? "...'" : "'");
}

std::string shown(std::span<const std::string> names) {
  constexpr std::size_t kMostNames = 12;
  std::string result;
  for (const std::string& name : names.first(std::min(names.size(), kMostNames))) {
    result += (result.empty() ? "" : ", ") + shown(name);
  }
  return names.size() > kMostNames ? result + ", ..." : result;
}

}  // namespace everypair::detail
