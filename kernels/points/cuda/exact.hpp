// The exact loops over points on an NVIDIA card.
#pragma once
#include "everypair/kernels/cuda/teams.hpp"
#include "everypair/kernels/points/loops.hpp"

namespace everypair::detail::points {

using tensor::kAllLanes;
using tensor::kLanes;
using tensor::lane;
using tensor::thread;
using tensor::warp;

// A warp's share of a block's products.
inline constexpr int kStripRows = 16;

void direct_on_cuda(const Device& device, const DirectPass& pass);
void traverse_on_cuda(const Device& device, const TreePass& pass);
void refine_on_cuda(const Device& device, const RefinePass& pass);

extern const TeamListLoops kTeamListLoopsOnCuda;

// False, having done nothing, unless there are few queries and their lists are short.
bool run_few_queries(const Device& device, const DirectPass& pass);

int multiprocessors(const Device& device);

// Dimension k of the rows `rows[0]`, `rows[kStride]` and so on, as the exact arithmetic takes it. All loads start
// before the first is used.
template <int kStride = 1, int kCount>
EVERYPAIR_DEVICE void read_dimension(const Side& side, std::uint32_t dimensions, const RowNumber* rows, std::uint32_t k,
                                     double (&to)[kCount]) {
  side.with_values([&](const auto* values) {
    std::remove_cvref_t<decltype(*values)> stored[kCount];
#pragma unroll
    for (int n = 0; n < kCount; ++n) stored[n] = values[std::uint64_t{rows[n * kStride]} * dimensions + k];
#pragma unroll
    for (int n = 0; n < kCount; ++n) to[n] = widen(stored[n]);
  });
  if (side.scales == nullptr) return;
#pragma unroll
  for (int n = 0; n < kCount; ++n) to[n] *= side.scales[rows[n * kStride]];
}

// The sums of up to 32 scattered pairs, in a warp's shared memory. A lane computes one dimension's terms of all the
// pairs, so that loads are coalesced, and then adds up its own pair's.
struct WarpPairs {
  RowNumber i[kLanes];
  RowNumber j[kLanes];
  double terms[kLanes][kLanes + 1];

  // For the whole warp, once every place holds rows that exist. Gives the sum of the lane's pair, if it is among the
  // first `count`.
  template <bool kOneQuery>
  EVERYPAIR_DEVICE double add_up(const Pairs& pairs, int count) {
    constexpr int kAtOnce = kOneQuery ? 32 : 16;
    const auto dimensions = static_cast<std::uint32_t>(pairs.dimensions);
    double sum = 0;
    for (std::uint32_t first = 0; first < dimensions; first += kLanes) {
      const std::uint32_t k = min(first + lane(), dimensions - 1);
      __syncwarp();
      for (int pair = 0; pair < count; pair += kAtOnce) {
        double of_i[kOneQuery ? 1 : kAtOnce];
        double of_j[kAtOnce];
        read_dimension(pairs.queries, dimensions, i + pair, k, of_i);
        read_dimension(pairs.input, dimensions, j + pair, k, of_j);
        pairs.with_rule([&](auto rule) {
#pragma unroll
          for (int n = 0; n < kAtOnce; ++n) terms[pair + n][lane()] = rule.term(of_i[kOneQuery ? 0 : n], of_j[n]);
        });
      }
      __syncwarp();
      const int depth = lane() < count ? min(dimensions - first, kLanes) : 0;
      pairs.with_rule([&](auto rule) {
#pragma unroll 8
        for (int n = 0; n < depth; ++n) sum = rule.add(sum, terms[lane()][n]);
      });
    }
    __syncwarp();
    return sum;
  }
};

}  // namespace everypair::detail::points
