// Tests each product of the groups that a filter stored, with a team for each segment. Bound by the latency of memory.
//
// With these tests in the filter itself, a search in 128 dimensions takes a third longer.
#include "everypair/kernels/points/cuda/strip_test.hpp"

namespace everypair::detail::points {
namespace {

constexpr int kSiftWarps = 8;

struct SiftSegment {
  FilterPass pass;

  EVERYPAIR_DEVICE void operator()(std::uint32_t segment) const {
    __shared__ std::uint32_t count;
    const PassedGroups& passed = static_cast<const PassedGroups*>(pass.scratch)[segment];
    const std::uint32_t groups = passed.count;
    if (thread() == 0) count = 0;
    __syncthreads();
    for (std::uint32_t n = thread(); groups <= PassedGroups::kCapacity && n < groups; n += kSiftWarps * kLanes) {
      sift(passed.places[n], passed.products[n], pass.survivors.entries + segment * pass.survivors.capacity, &count);
    }
    __syncthreads();
    if (thread() != 0) return;
    pass.survivors.counts[segment] = count;
    // The groups' buffer counts as a segment that is just as full.
    const std::int64_t as_survivors = ceil_div(groups * pass.survivors.capacity, PassedGroups::kCapacity);
    atomicMax(&pass.totals->longest, static_cast<std::uint32_t>(greater(count, as_survivors)));
  }

  EVERYPAIR_DEVICE void sift(PassedGroups::Place place, const float2 (&products)[PassedGroups::kOctets],
                             Survivor* survivors, std::uint32_t* count) const {
    const Patch block = pass.blocks[place.block];
    const BlockPlace corner = BlockPlace::of(place.block, block);
    const std::uint32_t row = corner.top + place.row;
    if (row < block.first_row || row >= block.end_row) return;
    unsigned passing = 0;
#pragma unroll
    for (int n = 0; n < 2 * PassedGroups::kOctets; ++n) {
      const std::uint32_t column = corner.left + place.column + n / 2 * 8 + n % 2;
      const float product = n % 2 == 0 ? products[n / 2].x : products[n / 2].y;
      bool passes = product - pass.columns.low[column] >= pass.rows.reach[row];
      if (pass.for_both_rows) passes |= product - pass.columns.reach[column] >= pass.rows.low[row];
      if (passes && column >= block.first_column_of(row) && column < block.end_column) passing |= 1U << n;
    }
    for (std::uint32_t slot = atomicAdd(count, __popc(passing)); passing != 0; passing &= passing - 1, ++slot) {
      const int n = __ffs(passing) - 1;
      const float product = n % 2 == 0 ? products[n / 2].x : products[n / 2].y;
      if (slot < pass.survivors.capacity)
        survivors[slot] = {row, corner.left + place.column + n / 2 * 8 + n % 2, product, pass.use};
    }
  }
};

}  // namespace

void sift_groups(const Device& device, const FilterPass& pass, int segments) {
  tensor::launch_teams("everypair::points::sift", device, segments, kSiftWarps, SiftSegment{pass});
}

}  // namespace everypair::detail::points
