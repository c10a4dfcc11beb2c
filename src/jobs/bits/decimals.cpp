// Arithmetic on strings of digits.
#include "everypair/jobs/bits/decimals.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

// digits * 10^exponent. The digits have no zero at either end, so 0 has none.
struct TypedNumber {
  std::string digits;
  std::int64_t exponent = 0;

  static TypedNumber trimmed(const std::string& digits, std::int64_t exponent) {
    const std::size_t first = digits.find_first_not_of('0');
    if (first == std::string::npos) return {};
    const std::size_t end = digits.find_last_not_of('0') + 1;
    return {digits.substr(first, end - first), exponent + static_cast<std::int64_t>(digits.size() - end)};
  }

  // Of the digits before the point; below 0 where zeros follow it.
  std::int64_t whole_digits() const { return std::ssize(digits) + exponent; }
};

std::optional<TypedNumber> read_typed(std::string_view decimal) {
  const auto without_plus = [](std::string_view text) { return text.substr(text.starts_with('+') ? 1 : 0); };
  std::string digits(without_plus(decimal));
  int exponent = 0;
  if (const std::size_t mark = digits.find_first_of("eE"); mark != std::string::npos) {
    const std::string_view typed = without_plus(std::string_view(digits).substr(mark + 1));
    const auto [end, problem] = std::from_chars(typed.data(), typed.data() + typed.size(), exponent);
    if (problem != std::errc() || end != typed.data() + typed.size()) return {};
    digits.resize(mark);
  }
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) return {};
  return TypedNumber::trimmed(digits, exponent - static_cast<std::int64_t>(digits.size() - point));
}

TypedNumber square_of(const TypedNumber& number) {
  constexpr std::size_t kMostDigits = 1000;
  const std::string& digits = number.digits;
  if (digits.size() > kMostDigits)
    refuse("the minimum similarity may have {} digits, not {}", kMostDigits, digits.size());
  std::vector<int> sums(2 * digits.size());
  for (std::size_t a = 0; a < digits.size(); ++a) {
    for (std::size_t b = 0; b < digits.size(); ++b) sums[a + b + 1] += (digits[a] - '0') * (digits[b] - '0');
  }
  std::string square(sums.size(), '0');
  int carry = 0;
  for (std::size_t place = sums.size(); place-- > 0; carry /= 10) {
    carry += sums[place];
    square[place] = static_cast<char>('0' + carry % 10);
  }
  return TypedNumber::trimmed(square, 2 * number.exponent);
}

// `digits` has one before the point.
bool reaches(std::uint64_t numerator, std::uint64_t denominator, const std::string& digits) {
  for (const char typed : digits) {
    const auto digit = static_cast<char>('0' + numerator / denominator);
    if (digit != typed) return digit > typed;
    numerator = numerator % denominator * 10;
  }
  return true;
}

struct ExactWeight {
  std::int64_t numerator = 0;
  std::int64_t denominator = 1;
};

ExactWeight exact_weight(std::string_view decimal, const char* name) {
  constexpr std::int64_t kMostDigits = 9;
  const std::optional<TypedNumber> number = read_typed(decimal);
  if (!number) refuse("tversky's {} must be a number from 0 up, not '{}'", name, decimal);
  if (std::max({std::ssize(number->digits), number->whole_digits(), -number->exponent}) > kMostDigits) {
    refuse("tversky's {} is taken exactly as typed, so it may have {} digits, and '{}' has more", name, kMostDigits,
           decimal);
  }
  ExactWeight weight{number->digits.empty() ? 0 : std::stoll(number->digits)};
  for (std::int64_t tens = std::abs(number->exponent); tens > 0; --tens) {
    (number->exponent > 0 ? weight.numerator : weight.denominator) *= 10;
  }
  const std::int64_t common = std::gcd(weight.numerator, weight.denominator);
  return {weight.numerator / common, weight.denominator / common};
}

}  // namespace

Fraction least_fraction(std::string_view decimal, std::int64_t most, bool squared) {
  std::optional<TypedNumber> number = read_typed(decimal);
  if (!number || (number->whole_digits() > 0 && (number->digits != "1" || number->exponent != 0))) {
    refuse("the minimum similarity must be a number from 0 to 1, not '{}'", decimal);
  }
  if (number->digits.empty()) return {0, 1};
  if (squared) number = square_of(*number);
  // No denominator tells apart numbers that are smaller still.
  const std::string digits = std::string(std::min<std::int64_t>(1 - number->whole_digits(), 20), '0') + number->digits;

  // Down the Stern-Brocot tree: no fraction between two neighbours has a shorter denominator than their mediant. Each
  // end moves as far towards the other as it can at once.
  const auto move = [&](Fraction& end, Fraction other, bool is_above) {
    for (std::uint64_t step = std::bit_floor(static_cast<std::uint64_t>(most)); step > 0; step /= 2) {
      const std::uint64_t numerator = end.numerator + step * other.numerator;
      const std::uint64_t denominator = end.denominator + step * other.denominator;
      if (denominator > static_cast<std::uint64_t>(most) || reaches(numerator, denominator, digits) != is_above)
        continue;
      end = {static_cast<std::uint32_t>(numerator), static_cast<std::uint32_t>(denominator)};
    }
  };
  Fraction below{0, 1};
  Fraction above{1, 1};
  while (std::int64_t{below.denominator} + above.denominator <= most) {
    move(below, above, false);
    move(above, below, true);
  }
  return above;
}

Tversky tversky_weights(std::string_view alpha, std::string_view beta) {
  const ExactWeight of_i = exact_weight(alpha, "alpha");
  const ExactWeight of_j = exact_weight(beta, "beta");
  const std::int64_t unit = std::lcm(of_i.denominator, of_j.denominator);
  const auto in_units = [&](ExactWeight weight) {
    const std::int64_t units = weight.numerator * (unit / weight.denominator);
    if (units > Fraction::kMostDenominator)
      refuse("tversky's weights {} and {} have too many digits together", alpha, beta);
    return static_cast<std::uint32_t>(units);
  };
  return {in_units(of_i), in_units(of_j), static_cast<std::uint32_t>(unit)};
}

}  // namespace everypair::detail
