// A histogram's edges as sums, so that a pair is binned without working out its value.
#pragma once
#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "everypair/exec/device.hpp"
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

  // The leading bits of a sum lead to its slot, or to one a little lower. A loop keeps this in its registers.
  struct Lookup {
    const double* ends;
    const std::uint16_t* first_slots;
    std::int64_t origin;
    int shift;

    // For a sum below the end of the last bin.
    EVERYPAIR_FUNCTION std::int64_t slot_of(double sum) const {
      const std::int64_t above = __builtin_bit_cast(std::int64_t, sum) - origin;
      std::int64_t slot = first_slots[(above > 0 ? above : 0) >> shift];
      slot += sum >= ends[slot] ? 1 : 0;
      while (sum >= ends[slot]) ++slot;
      return slot;
    }
  };
  Lookup lookup() const { return {ends_.data(), first_slots_.data(), origin_, shift_}; }

  // For a copy on the device, to which `kept` then holds on.
  Lookup lookup_on(const Device& device, std::vector<Array>& kept) const;

  int slot_of(double sum) const { return sum < ends_[bins()] ? static_cast<int>(lookup().slot_of(sum)) : bins() + 1; }

 private:
  static constexpr std::int64_t kCells = 1 << 13;

  std::vector<double> ends_;
  std::vector<std::uint16_t> first_slots_;  // of each cell
  std::int64_t origin_ = 0;
  int shift_ = 0;
};

}  // namespace everypair::detail::points
