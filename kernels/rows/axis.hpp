// One coordinate of a grid, computed from the number of a row.
#pragma once
#include <bit>
#include <cstdint>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail {

// Divides numbers below 2^63 with one multiplication, since a GPU takes some hundred instructions for a division.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(std::int64_t divisor)
      : divisor_(divisor),
        shift_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divisor - 1)))),
        multiplier_(static_cast<std::uint64_t>((Wide{1} << (63 + shift_)) / static_cast<Wide>(divisor)) + 1) {}

  EVERYPAIR_FUNCTION std::int64_t value() const { return divisor_; }

  EVERYPAIR_FUNCTION std::int64_t quotient(std::int64_t number) const {
    const std::uint64_t twice = static_cast<std::uint64_t>(number) << 1U;
    return static_cast<std::int64_t>(static_cast<std::uint64_t>((Wide{twice} * multiplier_) >> 64U) >> shift_);
  }

  EVERYPAIR_FUNCTION std::int64_t remainder(std::int64_t number) const { return number - quotient(number) * divisor_; }

 private:
  using Wide = __uint128_t;

  std::int64_t divisor_ = 1;
  int shift_ = 0;
  std::uint64_t multiplier_ = (std::uint64_t{1} << 63U) + 1;
};

struct Axis {
  double start = 0;
  double step = 0;
  Divisor count;   // of its values
  Divisor period;  // consecutive rows that share a value

  EVERYPAIR_FUNCTION std::int64_t index(std::int64_t row) const { return count.remainder(period.quotient(row)); }
  EVERYPAIR_FUNCTION double value(double index) const { return start + index * step; }
  EVERYPAIR_FUNCTION double at(std::int64_t row) const { return value(static_cast<double>(index(row))); }
};

}  // namespace everypair::detail
