// Tests the products of a warp's strip. A lane compares only the best of each eight products of a row with that row's
// terms, and where it passes stores all eight for a later kernel to sift: any time spent here, the tensor cores wait.
#pragma once
#include "everypair/kernels/points/cuda/halves.hpp"

namespace everypair::detail::points {

inline constexpr int kFilterWarps = kBlockRows / kStripRows;
inline constexpr int kStripOctets = kBlockColumns / 8;

// values[n][2 * h + e] belongs to row lane / 4 + 8 * h and column 8 * n + 2 * (lane % 4) + e.
struct StripProducts {
  float values[kStripOctets][4];
};

// A warp's groups of eight products, of which one at least passed.
struct PassedGroups {
  static constexpr int kCapacity = 4096;
  static constexpr int kOctets = 4;

  struct alignas(8) Place {
    std::uint32_t block;
    std::uint16_t row;  // from the block's top and left
    std::uint16_t column;
  };

  alignas(16) float2 products[kCapacity][kOctets];  // of the columns 8 * n and 8 * n + 1 further on
  Place places[kCapacity];
  alignas(16) std::uint32_t count;
};

// Turns the groups of the first so many segments into survivors.
void sift_groups(const Device& device, const FilterPass& pass, int segments);

struct BlockPlace {
  static constexpr std::uint32_t kNone = ~0U;
  static constexpr int kGroupColumns = 8 * PassedGroups::kOctets;

  std::uint32_t number;
  std::uint32_t top;
  std::uint32_t left;
  std::uint32_t groups;  // two bits for each run of kGroupColumns that the block touches

  EVERYPAIR_DEVICE static BlockPlace of(std::int64_t number, const Patch& block) {
    const auto left = static_cast<std::uint32_t>(block.first_column / kBlockColumns * kBlockColumns);
    const auto first = static_cast<std::uint32_t>(block.first_column - left) / kGroupColumns;
    const auto end = static_cast<std::uint32_t>(block.end_column - left + kGroupColumns - 1) / kGroupColumns;
    return {static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(block.first_row / kBlockRows * kBlockRows),
            left, (1U << 2 * end) - (1U << 2 * first)};
  }
};

// From the block's top and left.
struct BlockTerms {
  const float* row_low;
  const float* row_reach;
  const float* column_low;
  const float* column_reach;
};

// The filters are launched flat, not a warp wide.
EVERYPAIR_DEVICE int flat_lane() { return static_cast<int>(threadIdx.x % kLanes); }

// For the whole warp.
template <bool kForBothRows>
class StripTest {
 public:
  EVERYPAIR_DEVICE StripTest(const FilterPass& pass, int strip)
      : pass_(pass),
        strip_(strip),
        passed_(static_cast<PassedGroups*>(pass.scratch)[blockIdx.x * kFilterWarps + strip]) {
    // As many groups as hold that share of survivors, where they fall at random.
    float none = 1 - static_cast<float>(pass.most_share);
    for (int pairs = 1; pairs < 2 * kOctets; pairs *= 2) none *= none;
    most_ = static_cast<std::uint32_t>((1 - none) * (kGroups * kLanes));
  }

  EVERYPAIR_DEVICE void operator()(const StripProducts& products, const BlockPlace& block, const BlockTerms& terms) {
    const int row = strip_ * kStripRows + flat_lane() / 4;
    const int column = flat_lane() % 4 * 2;
    const std::uint32_t number = block.number;
    unsigned own = 0;
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      bool passes = best(products, group, terms.column_low + column) >= terms.row_reach[row + group % 2 * 8];
      if (kForBothRows)
        passes |= best(products, group, terms.column_reach + column) >= terms.row_low[row + group % 2 * 8];
      own |= passes ? 1U << group : 0;
    }
    own &= block.groups;
    const unsigned of_any = __reduce_or_sync(kAllLanes, own);
    if (of_any == 0) return;

    const unsigned found = __reduce_add_sync(kAllLanes, __popc(own));
    if (found > most_) {
      if (flat_lane() == 0)
        pass_.dense_strips[atomicAdd(&pass_.totals->dense_strips, 1U)] = number * kFilterWarps + strip_;
      return;
    }
    std::uint32_t slot = count_;
    count_ += found;
    if (count_ > PassedGroups::kCapacity) return;
      // In two levels, for a branch that is taken costs as much as a group's stores.
#pragma unroll
    for (int first = 0; first < kGroups; first += 4) {
      if ((of_any >> first & 15) == 0) continue;
#pragma unroll
      for (int group = first; group < first + 4; ++group) {
        if ((of_any >> group & 1) == 0) continue;
        const PassedGroups::Place place{number, static_cast<std::uint16_t>(row + group % 2 * 8),
                                        static_cast<std::uint16_t>(column + group / 2 * BlockPlace::kGroupColumns)};
        slot += store(products, group, (own >> group & 1) != 0, place, slot);
      }
    }
  }

  EVERYPAIR_DEVICE void finish() const {
    if (flat_lane() == 0) passed_.count = count_;
  }

 private:
  // Group 2 * g + h is of the lane's row h, from octet g * kOctets on.
  static constexpr int kOctets = PassedGroups::kOctets;
  static constexpr int kGroups = 2 * kStripOctets / kOctets;

  EVERYPAIR_DEVICE static float2 two_of(const StripProducts& products, int group, int n) {
    const float(&four)[4] = products.values[group / 2 * kOctets + n];
    return {four[group % 2 * 2], four[group % 2 * 2 + 1]};
  }

  // Returns how many lanes stored theirs.
  EVERYPAIR_DEVICE int store(const StripProducts& products, int group, bool passes, PassedGroups::Place place,
                             std::uint32_t slot) const {
    const unsigned lanes = __ballot_sync(kAllLanes, passes);
    slot += __popc(lanes & ((1U << flat_lane()) - 1));
    if (passes) {
#pragma unroll
      for (int n = 0; n < kOctets; ++n) passed_.products[slot][n] = two_of(products, group, n);
      passed_.places[slot] = place;
    }
    return __popc(lanes);
  }

  // Of the products less their columns' terms. NaN loses.
  EVERYPAIR_DEVICE static float best(const StripProducts& products, int group, const float* terms) {
    float of_octets[kOctets];
#pragma unroll
    for (int n = 0; n < kOctets; ++n) {
      const float2 term = *reinterpret_cast<const float2*>(terms + 8 * (group / 2 * kOctets + n));
      const float2 product = two_of(products, group, n);
      of_octets[n] = fmaxf(product.x - term.x, product.y - term.y);
    }
    return fmaxf(fmaxf(of_octets[0], of_octets[1]), fmaxf(of_octets[2], of_octets[3]));
  }

  const FilterPass& pass_;
  int strip_;
  PassedGroups& passed_;
  std::uint32_t most_;  // groups of a strip
  std::uint32_t count_ = 0;
};

}  // namespace everypair::detail::points
