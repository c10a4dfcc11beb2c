// Conversions of option values.
#include "everypair/cli/arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

template <class Number>
std::optional<Number> read_whole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

double parse_number(const std::string& text, const std::string& what) {
  const std::optional<double> number = read_whole<double>(text);
  if (!number || std::isnan(*number)) refuse("{} needs a number, not '{}'", what, text);
  return *number;
}

std::int64_t parse_integer(const std::string& text, const std::string& what) {
  if (const auto integer = read_whole<std::int64_t>(text)) return *integer;
  const std::optional<double> number = read_whole<double>(text);
  if (!number || *number != std::floor(*number)) refuse("{} needs a whole number, not '{}'", what, text);
  if (std::abs(*number) >= 0x1p63) refuse("{} is too large: {}", what, text);
  return static_cast<std::int64_t>(*number);
}

const std::string& Arguments::required(const std::string& name) const {
  if (!has(name)) refuse("{} is required", name);
  return values_.at(name).front();
}

std::optional<std::string> Arguments::text(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  return required(name);
}

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>{};
}

std::vector<std::string> Arguments::list(const std::string& name) const {
  std::vector<std::string> items;
  for (const std::string& value : all(name)) {
    for (std::size_t start = 0; start <= value.size();) {
      const std::size_t end = std::min(value.find(',', start), value.size());
      const std::size_t first = value.find_first_not_of(' ', start);
      if (first >= end) refuse("{} has an empty item: '{}'", name, value);
      items.push_back(value.substr(first, value.find_last_not_of(' ', end - 1) + 1 - first));
      start = end + 1;
    }
  }
  return items;
}

std::optional<std::int64_t> Arguments::integer(const std::string& name, std::int64_t least, std::int64_t most) const {
  if (!has(name)) return std::nullopt;
  const std::int64_t value = parse_integer(required(name), name);
  if (value < least) refuse("{} must be at least {}, not {}", name, least, value);
  if (value > most) refuse("{} must be at most {}, not {}", name, most, value);
  return value;
}

std::optional<double> Arguments::number(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  return parse_number(required(name), name);
}

std::optional<int> Arguments::choice(const std::string& name, const std::vector<std::string>& choices) const {
  if (!has(name)) return std::nullopt;
  const auto found = std::ranges::find(choices, required(name));
  if (found == choices.end()) refuse("{} must be one of {}, not '{}'", name, fmt::join(choices, ", "), required(name));
  return static_cast<int>(found - choices.begin());
}

void Arguments::exclude(const std::string& name, const std::vector<std::string>& others) const {
  for (const std::string& other : others) {
    if (has(name) && has(other)) refuse("{} and {} do not go together", name, other);
  }
}

void Arguments::need(const std::string& name, const std::vector<std::string>& others) const {
  if (has(name) && std::ranges::none_of(others, [&](const std::string& other) { return has(other); })) {
    refuse("{} needs {}", name, fmt::join(others, " or "));
  }
}

}  // namespace everypair::detail
