// A sum of doubles whose bits do not depend on the order or grouping of its terms.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail {

EVERYPAIR_FUNCTION std::uint64_t bits_of(double value) {
  std::uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

EVERYPAIR_FUNCTION double double_of(std::uint64_t bits) {
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

inline constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
inline constexpr std::uint64_t kInfinityBits = std::uint64_t{0x7ff} << 52;
inline constexpr std::uint64_t kNanBits = std::uint64_t{0xfff} << 51;

// Each term is cut at fixed multiples of 40 in its exponent, and the pieces are added as integers to the three highest
// bins seen. Bins never carry, so what falls off the low end is the same in any order, and lies at least 80 bits below
// the largest term. All-zero bytes are the empty sum.
class Bins {
 public:
  static constexpr int kWidth = 40;
  static constexpr std::int64_t kCapacity = std::int64_t{1} << (63 - kWidth);  // terms
  static constexpr std::int64_t kMostShift = std::int64_t{1} << 57;

  // Adds term * 2^(40 shift), with shift from 0 to kMostShift.
  EVERYPAIR_FUNCTION void add(double term, std::int64_t shift = 0) {
    const std::uint64_t magnitude = bits_of(term) & ~kSignBit;
    if (magnitude == 0) return;
    Bins pieces;
    if (magnitude >= kInfinityBits) {
      pieces.top_ = magnitude > kInfinityBits ? kNan : (term > 0 ? kPlusInfinity : kMinusInfinity);
    } else {
      const auto exponent = static_cast<unsigned>(magnitude >> 52);
      const unsigned place = (exponent == 0 ? 1 : exponent) + kPlaceOfOne - 1023;
      const unsigned lead = place % kWidth;
      const std::uint64_t digits = magnitude << 11 | (exponent == 0 ? 0 : kSignBit);
      const std::uint64_t rest = digits << (lead + 1);
      const std::uint64_t sign = 1 - 2 * (bits_of(term) >> 63);
      pieces.top_ = place / kWidth + shift;
      pieces.high_ = sign * (digits >> (63 - lead));
      pieces.middle_ = sign * (rest >> (64 - kWidth));
      pieces.low_ = sign * (rest << kWidth >> (64 - kWidth));
    }
    merge(pieces);
  }

  // The same bytes as adding each. The terms share their bins, so they are cut by exact floating-point steps, which
  // take a GPU a fraction of the time of 64-bit shifts.
  template <int kCount>
  EVERYPAIR_FUNCTION void add_all(const double (&terms)[kCount]) {
    static_assert(kCount <= 1 << (53 - kWidth), "a double must hold the sum of the pieces");
    unsigned exponent = 0;
    for (const double term : terms) {
      const auto own = static_cast<unsigned>(bits_of(term) >> 32) << 1;
      exponent = own > exponent ? own : exponent;
    }
    exponent >>= 21;
    const int top = static_cast<int>(exponent + kPlaceOfOne - 1023) / kWidth;
    // Infinity and NaN are no digits, and the lowest bin's unit has no reciprocal.
    if (exponent == kInfinityBits >> 52 || top < 2) {
      double copies[kCount];  // for a loop that is not unrolled keeps its array out of the registers
      memcpy(copies, terms, sizeof copies);
      for (const double term : copies) add(term);
      return;
    }
    const double per_unit = double_of(static_cast<std::uint64_t>(1023 + kPlaceOfOne - top * kWidth) << 52);
    double sums[3] = {};
    for (const double term : terms) {
      double rest = term * per_unit;
      for (double& sum : sums) {
        const double piece = std::trunc(rest);
        sum += piece;
        rest = (rest - piece) / kStep;
      }
    }
    Bins pieces;
    pieces.top_ = top;
    pieces.high_ = static_cast<std::int64_t>(sums[0]);
    pieces.middle_ = static_cast<std::int64_t>(sums[1]);
    pieces.low_ = static_cast<std::int64_t>(sums[2]);
    merge(pieces);
  }

  EVERYPAIR_FUNCTION void merge(Bins other) {
    if (other.top_ != top_) {
      const std::int64_t higher = other.top_ > top_ ? other.top_ : top_;
      const std::int64_t top = other.top_ + top_ == kPlusInfinity + kMinusInfinity ? kNan : higher;
      raise(top);
      other.raise(top);
    }
    high_ += other.high_;
    middle_ += other.middle_;
    low_ += other.low_;
  }

  // The sum over 2^(40 shift), within one unit in the last place, and exact where a double can hold it.
  EVERYPAIR_FUNCTION double value(std::int64_t shift = 0) const {
    if (top_ == kNan) return double_of(kNanBits);
    if (top_ >= kMinusInfinity) return double_of(kInfinityBits | (top_ == kMinusInfinity ? kSignBit : 0));
    // With all digits of one sign, nothing cancels in floating point.
    const Bins positive = carried(1);
    const bool negative = static_cast<std::int64_t>(positive.high_) < 0;
    const Bins digits = negative ? carried(~std::uint64_t{0}) : positive;
    const double fraction = (static_cast<double>(digits.middle_) + static_cast<double>(digits.low_) * kStep) * kStep;
    const double units = static_cast<double>(digits.high_) + fraction;
    const int exponent = static_cast<int>(top_ - shift) * kWidth - kPlaceOfOne;
    const bool has_power = exponent > -1023 && exponent < 1024;  // which is quicker than a call
    const double size =
        has_power ? units * double_of(static_cast<std::uint64_t>(exponent + 1023) << 52) : ldexp(units, exponent);
    return negative ? -size : size;
  }

  // Whether terms with shifts up to `most_shift` could have made these bytes.
  EVERYPAIR_FUNCTION bool valid(std::int64_t most_shift = 0) const {
    if (top_ > 0 && top_ <= kHighestBin + most_shift) return true;
    const bool special = top_ == 0 || top_ == kMinusInfinity || top_ == kPlusInfinity || top_ == kNan;
    return special && (high_ | middle_ | low_) == 0;
  }

  // Whether the largest term could have had this shift.
  EVERYPAIR_FUNCTION bool near(std::int64_t shift) const { return top_ > shift && top_ <= shift + kHighestBin; }

 private:
  static constexpr int kPlaceOfOne = 1100;  // the middle of a bin, so that everyday numbers share their top bin
  static constexpr int kHighestBin = (kPlaceOfOne + 1023) / kWidth;
  static constexpr double kStep = 0x1p-40;
  static constexpr std::int64_t kMinusInfinity = std::int64_t{1} << 60;
  static constexpr std::int64_t kPlusInfinity = kMinusInfinity + 1;
  static constexpr std::int64_t kNan = kMinusInfinity + 2;

  EVERYPAIR_FUNCTION void raise(std::int64_t top) {
    const std::int64_t rise = top - top_;
    low_ = rise == 0 ? low_ : (rise == 1 ? middle_ : (rise == 2 ? high_ : 0));
    middle_ = rise == 0 ? middle_ : (rise == 1 ? high_ : 0);
    high_ = rise == 0 ? high_ : 0;
    top_ = top;
  }

  // The sum times `sign`, with the two lower bins from 0 to 2^40.
  EVERYPAIR_FUNCTION Bins carried(std::uint64_t sign) const {
    constexpr std::uint64_t kDigit = (std::uint64_t{1} << kWidth) - 1;
    Bins result;
    result.low_ = sign * low_;
    result.middle_ = sign * middle_ + (static_cast<std::int64_t>(result.low_) >> kWidth);
    result.high_ = sign * high_ + (static_cast<std::int64_t>(result.middle_) >> kWidth);
    result.low_ &= kDigit;
    result.middle_ &= kDigit;
    return result;
  }

  std::int64_t top_ = 0;
  // Two's complement, but unsigned, so that bytes from a damaged file cannot overflow.
  std::uint64_t high_ = 0;
  std::uint64_t middle_ = 0;
  std::uint64_t low_ = 0;
};

}  // namespace everypair::detail
