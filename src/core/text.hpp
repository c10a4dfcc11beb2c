// Small tests of text that no locale changes, and text as a message shows it.
#pragma once
#include <charconv>
#include <span>
#include <string>
#include <string_view>

namespace everypair::detail {

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
inline bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }

inline std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool equal_in_any_case(std::string_view a, std::string_view b);

// Whether all of `text` is a number as C writes it, with no plus sign.
template <class Number>
bool parse_exactly(std::string_view text, Number& value) {
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return stop == end && error == std::errc();
}

// In quotes, shortened, and with control characters spelled out: fit for a message.
std::string shown(std::string_view text);
std::string shown(std::span<const std::string> names);

}  // namespace everypair::detail
