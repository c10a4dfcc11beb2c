// A histogram of short distances that never leaves the bit planes, for processors with a vector popcount.
//
// A distance is added up as eight planes of digits. A bin's count is then the popcount of the plane in which all digits
// match its number: three vector operations for a block of columns. Bins go in groups of eight, the fullest group
// first, until every pair is accounted for, so only the groups that the data reach are paid for. Bounded by vector
// logic.
#pragma once
#include <numeric>
#include <span>

#include "everypair/kernels/bits/cpu/dense_visitors.hpp"

namespace everypair::detail::cpu_bits {

// Wider rows could fill so many groups that incrementing counters would be quicker.
inline bool suits_sliced_histogram(const BitPairs& pairs) {
  return pairs.metric == Metric::hamming && pairs.width < 192 && pairs.admits_all();
}

class SlicedHistogramVisitor : public HistogramVisitor<std::uint8_t> {
 public:
  SlicedHistogramVisitor(const BitPairs& pairs, const HistogramBins& bins) : HistogramVisitor(pairs, bins) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  // With the terms of Slices, ~distance = ~(column's term) - (row's term) + 2 (count of the listed planes), modulo 256.
  void visit_block(const Plane* planes, const PerColumn<std::uint8_t>& column_terms, const StripLists& lists,
                   std::span<const RowList> rows) {
    auto start = std::bit_cast<Octet>(column_terms);
    transpose(start);
    for (Plane& digit : start) digit = ~digit;
    for (const RowList& row : rows) {
      Octet digits = start;
      add_twice(planes, lists.offsets.data() + row.start, row.bits, digits);
      Octet& kept = batch_[size_];
      Plane carry{};
#pragma GCC unroll 8
      for (int digit = 0; digit < 8; ++digit) {
        carry = add_planes(digits[digit], kFilledPlanes[-row.term >> digit & 1], carry);
        kept[digit] = digits[digit];
      }
      if (++size_ == kBatch) count_batch();
    }
  }

  void end() { count_batch(); }

 private:
  static constexpr int kBatch = 32;  // rows, whose digits the first-level cache holds
  static constexpr int kGroups = 32;

  template <int Digits>
  EVERYPAIR_FUNCTION static void add_group(const Plane* planes, const std::uint32_t* list, Octet& count) {
    carry_into<Digits>(add_listed<Digits>(planes, list, count), count);
  }

  EVERYPAIR_FUNCTION static void add_twice(const Plane* planes, const std::uint32_t* list, std::uint32_t size,
                                           Octet& digits) {
    Octet count{digits[1], digits[2], digits[3], digits[4], digits[5], digits[6], digits[7]};
    if (size % (2 * kGroup) != 0) {
      add_group<3>(planes, list, count);
      list += kGroup;
    }
    for (std::uint32_t left = size / (2 * kGroup); left > 0; --left, list += 2 * kGroup)
      add_group<4>(planes, list, count);
    digits = {digits[0], count[0], count[1], count[2], count[3], count[4], count[5], count[6]};
  }

  void count_batch() {
    std::uint64_t left = std::uint64_t{kBlock} * size_;
    std::uint64_t before = left;
    for (int place = 0; left > 0; ++place) {
      const std::uint64_t found = count_group(order_[place]);
      if (found > before) std::swap(order_[place], order_[place - 1]);
      before = std::min(before, found);
      left -= found;
    }
    size_ = 0;
  }

  // Returns how many pairs of the batch the group has.
  __attribute__((noinline)) std::uint64_t count_group(int group) {
    std::array<Plane, 5> high;
#pragma GCC unroll 5
    for (int k = 0; k < 5; ++k) high[k] = kFilledPlanes[group >> k & 1];
    // Place m counts the pairs whose three lowest digits include the bits of m, which takes fewer operations than
    // equal.
    Octet lanes{};
    for (const Octet& digits : std::span(batch_.data(), size_)) {
      Octet included{digits[3] ^ high[0]};
#pragma GCC unroll 4
      for (int k = 1; k < 5; ++k) included[0] &= digits[3 + k] ^ high[k];
#pragma GCC unroll 8
      for (unsigned m = 0; m < 8; ++m) {
        if (m > 0) included[m] = included[m & (m - 1)] & digits[std::countr_zero(m)];
        lanes[m] += ones_in_lanes(included[m]);
      }
    }
    std::array<std::uint64_t, 8> counts{};
    for (int m = 0; m < 8; ++m) {
      for (int lane = 0; lane < kBlock / 64; ++lane) counts[m] += lanes[m][lane];
    }
    const std::uint64_t found = counts[0];
    for (int bit = 1; bit < 8; bit *= 2) {
      for (int m = 0; m < 8; ++m) counts[m] -= (m & bit) == 0 ? counts[m | bit] : 0;
    }
    for (int m = 0; m < 8; ++m) {
      if (counts[m] != 0) add(8 * group + 7 - m, counts[m]);
    }
    return found;
  }

  std::array<Octet, kBatch> batch_;  // the digits of ~distance
  std::size_t size_ = 0;
  std::array<int, kGroups> order_;
};

}  // namespace everypair::detail::cpu_bits
