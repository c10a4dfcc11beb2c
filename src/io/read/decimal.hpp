// Decimal numbers, eight digits at a time.
#pragma once
#include <array>
#include <cstdint>
#include <limits>

#include "everypair/io/read/character_words.hpp"

namespace everypair::detail {

// In place of a number that a full parser must decide.
inline constexpr double kUndecided = std::numeric_limits<double>::quiet_NaN();

inline constexpr std::array<std::uint64_t, 20> kPowersOfTen = [] {
  std::array<std::uint64_t, 20> powers{1};
  for (std::size_t n = 1; n < powers.size(); ++n) powers[n] = 10 * powers[n - 1];
  return powers;
}();

// Eight characters, of which the first `count()` are digits.
class DigitRun {
 public:
  explicit DigitRun(const char* text) : values_(eight_characters(text) ^ kEachByte * '0') {}

  std::size_t count() const {
    const std::uint64_t others = ((values_ + kEachByte * (0x80 - 10)) | values_) & kEachByte * 0x80;
    return others == 0 ? 8 : static_cast<unsigned>(std::countr_zero(others)) / 8;
  }

  // Drops the character at `place`, below 8, and moves up those after it. `next` starts one character later.
  void close_up(std::size_t place, const DigitRun& next) {
    values_ ^= (values_ ^ next.values_) & ~std::uint64_t{0} << 8 * place;
  }

  // The number that the first 1 to 8 digits spell. Each step joins neighbours.
  std::uint64_t number(std::size_t digits) const {
    std::uint64_t parts = values_ << (64 - 8 * digits);
    parts = parts * (1 + (10 << 8)) >> 8 & 0x00ff00ff00ff00ff;
    parts = parts * (1 + (100 << 16)) >> 16 & 0x0000ffff0000ffff;
    return parts * (1 + (std::uint64_t{10000} << 32)) >> 32;
  }

 private:
  std::uint64_t values_;
};

}  // namespace everypair::detail
