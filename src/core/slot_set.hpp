// Rows of integers that are compared slot by slot, as the readers hand them over.
#pragma once
#include <cstdint>

#include "everypair/core/array.hpp"

namespace everypair::detail {

inline constexpr std::int64_t kMostSlots = 1 << 20;

// The sum of two rows' counts is then the denominator of a Fraction.
inline constexpr std::int64_t kMostCountTotal = (std::int64_t{1} << 30) - 1;

struct SlotSet {
  std::int64_t rows = 0;
  std::int64_t slots = 0;
  Array values;  // row by row, of any unsigned type; among alleles, 0 is no call

  std::int64_t bytes() const { return values.size() * static_cast<std::int64_t>(size_of(values.type())); }
};

}  // namespace everypair::detail
