// In packed codes, however sparse, a set bit is as likely high in its integer as low; in numbers, the low bits prevail.
// Rows may be near copies, so the evidence is counted by columns.
#include "everypair/io/read/packed_check.hpp"

#include <bit>
#include <cmath>

namespace everypair::detail {
namespace {

// That a fair coin shows at most so many heads.
double chance_of_at_most(int heads, int tosses) {
  double chance = 0;
  double term = std::ldexp(1.0, -tosses);
  for (int count = 0; count <= heads; ++count) {
    chance += term;
    term *= (tosses - count) / (count + 1.0);
  }
  return chance;
}

}  // namespace

bool favours_low_bits(const Values& values, std::int64_t rows, std::int64_t items) {
  const int width = 8 * static_cast<int>(values.element.size);
  const std::uint64_t all_ones = ~std::uint64_t{0} >> (64 - width);
  std::uint64_t used = 0;
  std::int64_t places = 0;  // at which any row has a bit set
  int low_places = 0;
  int high_places = 0;
  std::int64_t low_columns = 0;
  std::int64_t high_columns = 0;
  for (std::int64_t item = 0; item < items; ++item) {
    std::uint64_t any = 0;
    std::int64_t low = 0;  // bits among the lowest four
    std::int64_t high = 0;
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::uint64_t value = values.integer(row, item) & all_ones;
      if (value == all_ones && values.element.kind == Element::Kind::signed_integer) continue;  // -1 marks a gap
      any |= value;
      low += std::popcount(value & 15);
      high += std::popcount(value >> (width - 4));
    }
    used |= any;
    places += std::popcount(any);
    low_places += std::popcount(any & 15);
    high_places += std::popcount(any >> (width - 4));
    low_columns += low > 2 * high ? 1 : 0;
    high_columns += high > 2 * low ? 1 : 0;
  }
  // That so many places of a code all lie so low.
  const double share = static_cast<double>(std::bit_width(used)) / width;
  const double chance = std::pow(share, static_cast<double>(places));
  if (chance < (share <= 0.5 ? 1e-2 : 1e-9)) return true;
  // Sign tests, for where a few values are large, and for where each column has some.
  if (low_places > 4 * high_places && chance_of_at_most(high_places, low_places + high_places) < 1e-4) return true;
  return low_columns >= 20 && low_columns > 8 * high_columns;
}

}  // namespace everypair::detail
