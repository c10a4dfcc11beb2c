// Equal steps are worked out in decimal digits, so that the fourth edge of lin:0:1:10 is the double that 0.3 gives.
#include "everypair/front/edges.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "everypair/core/fail.hpp"
#include "everypair/core/text.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kMostEdgeBins = 100'000'000;

std::vector<std::string_view> split_items(std::string_view text, char separator) {
  std::vector<std::string_view> items;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    std::string_view item = trim(text.substr(start, end - start));
    if (item.starts_with('+') && !item.starts_with("+-")) item.remove_prefix(1);
    items.push_back(item);
    start = end + 1;
  }
  return items;
}

double edge_number(std::string_view text) {
  double number = 0;
  if (!parse_exactly(text, number) || !std::isfinite(number)) {
    refuse("--edges needs finite numbers, as 0,0.5,4 or lin:START:STOP:BINS or log:START:STOP:BINS, not {}",
           shown(text));
  }
  return number;
}

constexpr std::int64_t kArcsecondsPerDegree = 3600;

// A number, and the arcseconds in its unit. One without is in degrees, or no angle.
struct Quantity {
  std::string_view number;
  std::int64_t unit = kArcsecondsPerDegree;

  explicit Quantity(std::string_view typed) : number(typed) {
    for (const auto& [name, size] : {std::pair<std::string_view, int>{"deg", 3600}, {"arcmin", 60}, {"arcsec", 1}}) {
      if (!typed.ends_with(name)) continue;
      number = trim(typed.substr(0, typed.size() - name.size()));
      unit = size;
    }
  }
};

// The sum of digits[n] * 10^(n + exponent). Each digit bears the number's sign, and may be above 9.
struct ExactDecimal {
  std::vector<std::int64_t> digits;
  int exponent = 0;

  // The number times its unit.
  explicit ExactDecimal(const Quantity& quantity) {
    const std::string_view text = quantity.number;
    if (edge_number(text) == 0) return;
    const std::size_t end = std::min(text.find_first_of("eE"), text.size());
    if (end < text.size()) parse_exactly(split_items(text.substr(end + 1), ',').front(), exponent);
    for (std::size_t at = end; at-- > 0;) {
      if (text[at] == '.') exponent -= static_cast<int>(digits.size());
      if (is_digit(text[at]))
        digits.push_back((text.starts_with('-') ? '0' - text[at] : text[at] - '0') * quantity.unit);
    }
  }

  void lower_exponent(int to) {
    digits.insert(digits.begin(), exponent - to, 0);
    exponent = to;
  }
};

// Gives both one exponent, which is at most 0, and equally many digits, of which the top fourteen are 0.
void align(ExactDecimal& start, ExactDecimal& stop) {
  const int exponent = std::min({start.exponent, stop.exponent, 0});
  for (ExactDecimal* end : {&start, &stop}) end->lower_exponent(exponent);
  const std::size_t length = std::max(start.digits.size(), stop.digits.size()) + 14;
  for (ExactDecimal* end : {&start, &stop}) end->digits.resize(length);
}

// The double nearest to (start * (bins - k) + stop * k) / bins, from arcseconds to degrees. The two are aligned.
double nearest_step(const ExactDecimal& start, const ExactDecimal& stop, std::int64_t k, std::int64_t bins) {
  std::vector<std::int64_t> sum(start.digits.size());
  const auto add_up = [&](std::int64_t sign) {
    std::int64_t carry = 0;
    for (std::size_t n = 0; n < sum.size(); ++n) {
      carry += sign * (start.digits[n] * (bins - k) + stop.digits[n] * k);
      sum[n] = (carry % 10 + 10) % 10;
      carry = (carry - sum[n]) / 10;
    }
    return carry == 0;
  };
  const bool is_negative = !add_up(1) && add_up(-1);

  // A quotient that has not ended after so many more places is too far from any tie between doubles to be cut across
  // it.
  const std::int64_t divisor = bins * kArcsecondsPerDegree;
  const int places = 48 - start.exponent;
  std::string text = is_negative ? "-0" : "0";
  std::int64_t rest = 0;
  for (std::int64_t n = std::ssize(sum) - 1; n >= -places; --n) {
    rest = 10 * rest + (n >= 0 ? sum[n] : 0);
    text += static_cast<char>('0' + rest / divisor);
    rest %= divisor;
  }
  double edge = 0;
  parse_exactly(fmt::format("{}e{}", text, start.exponent - places), edge);
  return edge;
}

// The nearest double, in degrees if it is an angle.
double value_of(std::string_view typed, const char* option, bool on_sky) {
  if (!has_angle_unit(typed)) return edge_number(typed);
  if (!on_sky) refuse("{}: {} is an angle, which needs --sky", option, shown(typed));
  ExactDecimal zero(Quantity("0"));
  ExactDecimal angle{Quantity(typed)};
  align(zero, angle);
  return nearest_step(zero, angle, 1, 1);
}

}  // namespace

bool has_angle_unit(std::string_view typed) { return Quantity(typed).number != typed; }

double parse_max_angle(std::string_view typed, bool on_sky) {
  const std::string_view text = trim(typed.substr(typed.starts_with('+') ? 1 : 0));
  if (double number = 0; !parse_exactly(Quantity(text).number, number) || !std::isfinite(number)) {
    refuse("--max-distance needs an angle, as 0.5, 0.5deg, 30arcmin or 1arcsec, not {}", shown(typed));
  }
  return value_of(text, "--max-distance", on_sky);
}

std::vector<double> parse_edges(const std::string& typed, bool on_sky) {
  std::vector<double> edges;
  const std::vector<std::string_view> parts = split_items(typed, ':');
  if (parts.size() != 4 || (parts[0] != "lin" && parts[0] != "log")) {
    for (const std::string_view item : split_items(typed, ',')) edges.push_back(value_of(item, "--edges", on_sky));
    return edges;
  }
  const double first = value_of(parts[1], "--edges", on_sky);
  const double last = value_of(parts[2], "--edges", on_sky);
  const double count = edge_number(parts[3]);
  if (count < 1 || count > kMostEdgeBins || count != std::floor(count)) {
    refuse("--edges {}: BINS must be a whole number from 1 to {}", typed, kMostEdgeBins);
  }
  if (last <= first) refuse("--edges {}: STOP must be above START", typed);
  if (parts[0] == "log" && first <= 0)
    refuse("--edges {}: START must be above 0; it is a value, not an exponent", typed);

  const auto bins = static_cast<std::int64_t>(count);
  edges.assign(bins + 1, first);
  edges.back() = last;
  if (parts[0] == "log") {
    const auto exponent = [](std::string_view text) {
      const Quantity quantity(text);
      long double number = 0;
      parse_exactly(quantity.number, number);
      return std::log10(number / (static_cast<long double>(kArcsecondsPerDegree) / quantity.unit));
    };
    const long double low = exponent(parts[1]);
    const long double high = exponent(parts[2]);
    for (std::int64_t k = 1; k < bins; ++k) {
      edges[k] = static_cast<double>(std::pow(10.0L, (low * (bins - k) + high * k) / bins));
    }
    return edges;
  }
  ExactDecimal start{Quantity(parts[1])};
  ExactDecimal stop{Quantity(parts[2])};
  align(start, stop);
  for (std::int64_t k = 1; k < bins; ++k) edges[k] = nearest_step(start, stop, k, bins);
  return edges;
}

}  // namespace everypair::detail
