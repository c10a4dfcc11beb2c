// A binned sum that keeps every bin of a double's range (Kulisch's accumulator). Unlike `Bins` it can carry, so it
// takes any number of terms, and threads can share it by adding integers.
#pragma once
#include <cmath>
#include <cstdint>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail {

// Digit n counts units of 2^(32 n - 1074), in two's complement. All-zero bytes are the empty sum.
struct ExactSum {
  static constexpr int kDigits = 68;                                     // for 2^63 terms of any size
  static constexpr std::int64_t kMostUncarried = std::int64_t{1} << 30;  // terms

  std::uint64_t digits[kDigits];

  // Of a finite term, by three calls of `add_to(digit, amount)`.
  template <class AddTo>
  EVERYPAIR_FUNCTION void add(double term, const AddTo& add_to) {
    const auto bits = __builtin_bit_cast(std::uint64_t, term);
    const auto exponent = static_cast<unsigned>(bits >> 52) & 0x7FFU;
    const std::uint64_t size = (bits & ((std::uint64_t{1} << 52) - 1)) | std::uint64_t{exponent > 0} << 52;
    const unsigned place = exponent > 0 ? exponent - 1 : 0;
    const std::uint64_t sign = 1 - 2 * (bits >> 63);
    const std::uint64_t upper = size >> (32 - place % 32);
    add_to(digits[place / 32], sign * (size << place % 32 & kMask));
    add_to(digits[place / 32 + 1], sign * (upper & kMask));
    add_to(digits[place / 32 + 2], sign * (upper >> 32));
  }

  // Leaves all digits but the highest from 0 to 2^32, which is one form for each sum.
  void merge(const ExactSum& other) {
    std::uint64_t carry = 0;
    for (int n = 0; n < kDigits; ++n) {
      const std::uint64_t digit = digits[n] + other.digits[n] + carry;
      digits[n] = n + 1 < kDigits ? digit & kMask : digit;
      carry = static_cast<std::uint64_t>(static_cast<std::int64_t>(digit) >> 32);
    }
  }

  // The nearest double, after `merge`.
  double value() const {
    const bool is_negative = static_cast<std::int64_t>(digits[kDigits - 1]) < 0;
    ExactSum size = *this;
    for (std::uint64_t& digit : size.digits) digit = is_negative ? 0 - digit : digit;
    size.merge({});
    int top = kDigits - 1;
    while (top > 2 && size.digits[top] == 0) --top;
    // Three digits, and below them a bit that says whether anything follows.
    __uint128_t leading = 0;
    for (int n = top; n > top - 3; --n) leading = leading << 32 | size.digits[n];
    for (int n = 0; n < top - 2; ++n) leading |= size.digits[n] != 0 ? 1 : 0;
    const double rounded = std::ldexp(static_cast<double>(leading), 32 * (top - 2) - 1074);
    return is_negative ? -rounded : rounded;
  }

 private:
  static constexpr std::uint64_t kMask = 0xFFFFFFFF;
};

}  // namespace everypair::detail
