// Rounds a decimal by one product with the leading 64 bits of its power of ten.
#pragma once
#include <array>
#include <bit>
#include <cstdint>

#include "everypair/io/read/decimal.hpp"

namespace everypair::detail {

// Between these, any 19 digits give a normal double.
inline constexpr int kLeastDecimalExponent = -307;
inline constexpr int kMostDecimalExponent = 289;

// bits × 2^exponent, with the top bit set. It falls short of the true power by less than two in the last place.
struct BinaryPower {
  std::uint64_t bits = 0;
  int exponent = 0;
};

inline constexpr auto kBinaryPowers = [] {
  std::array<BinaryPower, kMostDecimalExponent - kLeastDecimalExponent + 1> powers{};
  for (const int step : {1, -1}) {
    __uint128_t bits = 1;
    int exponent = 0;
    for (int decimal = 0; decimal >= kLeastDecimalExponent && decimal <= kMostDecimalExponent; decimal += step) {
      for (; bits >> 127 == 0; bits <<= 1) --exponent;
      powers[decimal - kLeastDecimalExponent] = {static_cast<std::uint64_t>(bits >> 64), exponent + 64};
      bits = step > 0 ? (bits >> 4) * 10 : bits / 10;
      if (step > 0) exponent += 4;
    }
  }
  return powers;
}();

// The double nearest to digits × 10^exponent; undecided near a tie, and near the ends of the range.
[[gnu::always_inline]] inline double nearest_double(std::uint64_t digits, std::int64_t exponent) {
  if (exponent < kLeastDecimalExponent || exponent > kMostDecimalExponent) return kUndecided;
  if (digits == 0) return 0;
  const BinaryPower& power = kBinaryPowers[exponent - kLeastDecimalExponent];
  const int zeros = std::countl_zero(digits);
  auto product = static_cast<std::uint64_t>(static_cast<__uint128_t>(digits << zeros) * power.bits >> 64);
  const int shift = 1 - static_cast<int>(product >> 63);
  product <<= shift;

  // The true product is larger by less than 3 before the shift, and 6 after it. A double drops the last 11 bits.
  constexpr std::uint64_t kHalf = 1 << 10;
  if (kHalf - (product & (2 * kHalf - 1)) < 6) return kUndecided;
  const std::uint64_t significand = ((product >> 10) + 1) >> 1;
  const int binary = power.exponent + 127 - zeros - shift;
  // The significand's leading bit, and a carry out of it, add to the exponent's field.
  return std::bit_cast<double>((static_cast<std::uint64_t>(binary + 1022) << 52) + significand);
}

}  // namespace everypair::detail
