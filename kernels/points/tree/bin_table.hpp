// A histogram's edges as sums, so that a CPU bins a pair without working out its value.
#pragma once
#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "everypair/kernels/points/distance.hpp"

namespace everypair::detail::points {

// Above the sum of any pair, and with no low bit set.
inline constexpr double kNoSum = 0x1.fffp1023;

// The least sum whose value is at least this, or kNoSum.
double least_sum_reaching(const Distance& distance, double value);

// A sum's slot is 0 below the first edge, 1 in the first bin, and so on up to that of the sums past the last edge.
class BinTable {
 public:
  static constexpr std::int64_t kMostBins = 1 << 14;

  BinTable(const Distance& distance, std::span<const double> edges);

  int bins() const { return static_cast<int>(ends_.size()) - 2; }

  // The least sum in a higher slot.
  double end_of(int slot) const { return ends_[slot]; }

  // The leading bits of a sum lead to its slot, or to one a little lower. For sums up to kNoSum.
  EVERYPAIR_FUNCTION int slot_of(double sum) const {
    const std::int64_t cell = (std::bit_cast<std::int64_t>(sum) - origin_) >> shift_;
    int slot = first_slots_[std::clamp<std::int64_t>(cell, 0, kCells - 1)];
    slot += sum >= ends_[slot] ? 1 : 0;
    while (sum >= ends_[slot]) ++slot;
    return slot;
  }

 private:
  static constexpr std::int64_t kCells = 1 << 13;

  std::vector<double> ends_;
  std::vector<std::uint16_t> first_slots_;  // of each cell
  std::int64_t origin_ = 0;
  int shift_ = 0;
};

}  // namespace everypair::detail::points
