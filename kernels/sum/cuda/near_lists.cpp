// A warp takes a cluster, and tests four families of boxes or several leaves of points at once. Double-precision
// arithmetic bounds it, or the waits of the few clusters that straddle a jump of the curve and so have long lists.
#include "everypair/kernels/sum/cuda/near_lists.hpp"

#include "everypair/kernels/cuda/teams.hpp"

namespace everypair::detail {
namespace {

using points::BoxTree;
using tensor::kAllLanes;
using tensor::kLanes;
using tensor::lane;

// Takes the lowest bits of `marked`, one for each kShare lanes. Returns the lane's own, or -1.
template <int kShare>
EVERYPAIR_DEVICE int deal_out(unsigned& marked) {
  int own = -1;
#pragma unroll
  for (int n = 0; n < kLanes / kShare; ++n) {
    if (lane() / kShare == n) own = __ffs(static_cast<int>(marked)) - 1;
    marked &= marked - 1;
  }
  return own;
}

// These two say whether a node or a point is within reach of a cluster's box.
struct AnyBox {
  static constexpr int kPointsAtOnce = 1;

  const NearSearch& search;
  std::int64_t cluster;

  EVERYPAIR_DEVICE bool reaches(int level, std::uint32_t node) const {
    const auto least = [&](int k) { return search.other.tree.least(level, node, k); };
    return search.within_reach<double, 1, BoxTree::kChildren>(cluster, least) != 0;
  }

  EVERYPAIR_DEVICE bool reaches(std::uint32_t place) const {
    const auto point = [&](int k) { return search.other.tree.coordinate(place, k); };
    return search.within_reach<double, 1, 0>(cluster, point) != 0;
  }
};

// By centres and half-widths, which takes fewer instructions and no branch, so that loads overlap.
template <bool kWraps>
class BoxOfThreeAxes {
 public:
  static constexpr int kPointsAtOnce = 4;

  EVERYPAIR_DEVICE BoxOfThreeAxes(const NearSearch& search, std::int64_t cluster) : search_(search) {
    for (int k = 0; k < 3; ++k) {
      const double* const least = search.own.tree.least(0, cluster, k);
      centre_[k] = (least[0] + least[BoxTree::kChildren]) / 2;
      half_[k] = half_width(least, k);
    }
  }

  EVERYPAIR_DEVICE bool reaches(int level, std::uint32_t node) const {
    const double* least = search_.other.tree.least(level, node, 0);
    double square = 0;
    for (int k = 0; k < 3; ++k, least += 2 * BoxTree::kChildren) {
      add_gap(square, (least[0] + least[BoxTree::kChildren]) / 2, half_[k] + half_width(least, k), k);
    }
    return square <= 4 * search_.squared_reach;
  }

  EVERYPAIR_DEVICE bool reaches(std::uint32_t place) const {
    const double* const point = search_.other.tree.coordinate(place, 0);
    double square = 0;
    for (int k = 0; k < 3; ++k) add_gap(square, __ldg(point + k * kClusterRows), half_[k], k);
    return square <= 4 * search_.squared_reach;
  }

 private:
  // With room for the rounding of the centre, and of the way round the cell.
  EVERYPAIR_DEVICE double half_width(const double* least, int k) const {
    const double low = least[0];
    const double high = least[BoxTree::kChildren];
    const double period = kWraps && search_.periods[k] < INFINITY ? search_.periods[k] : 0;
    return fma(fabs(low) + fabs(high) + period, 0x1p-50, (high - low) / 2);
  }

  // Adds the square of twice the gap.
  EVERYPAIR_DEVICE void add_gap(double& square, double centre, double halves, int k) const {
    double apart = fabs(centre - centre_[k]);
    if (kWraps) apart = apart + apart > search_.periods[k] ? search_.periods[k] - apart : apart;
    const double twice = (apart - halves) + fabs(apart - halves);
    square = fma(twice, twice, square);
  }

  const NearSearch& search_;
  double centre_[3];
  double half_[3];
};

// Calls `action` with the quickest of those that serves.
template <class Action>
EVERYPAIR_DEVICE void with_box(const NearSearch& search, std::int64_t cluster, const Action& action) {
  if (search.own.tree.curve.dimensions != 3 || search.squared_reach > search.reach * search.reach) {
    return action(AnyBox{search, cluster});
  }
  bool wraps = false;
  for (int k = 0; k < 3; ++k) {
    const double* const least = search.own.tree.least(0, cluster, k);
    wraps |= !search.stays_in_cell(least[0], least[BoxTree::kChildren], k);
  }
  wraps ? action(BoxOfThreeAxes<true>(search, cluster)) : action(BoxOfThreeAxes<false>(search, cluster));
}

struct Level {
  std::uint32_t nodes[kLanes];
  unsigned pending[kLanes];
};

EVERYPAIR_DEVICE Level* levels_of_warp() {
  __shared__ Level of_warps[tensor::kTeamWarps][BoxTree::kMostLevels];
  return of_warps[tensor::warp()];
}

// Calls `visit(leaf, marked)` for the leaves within reach, in ascending order. Each lane has a leaf, and a bit that
// says whether it is one of them.
template <class Box, class Visit>
EVERYPAIR_DEVICE void each_near_leaves(const BoxTree& tree, const Box& box, const Visit& visit) {
  Level* const levels = levels_of_warp();
  const int top = tree.levels - 1;
  std::uint32_t node = lane();
  for (int level = top;; --level) {
    const bool is_near = node < tree.nodes(level) && box.reaches(level, node);
    unsigned pending = __ballot_sync(kAllLanes, is_near);
    if (level == 0) visit(node, pending);
    levels[level].nodes[lane()] = node;
    for (; level == 0 || pending == 0; pending = levels[++level].pending[lane()]) {
      if (level == top) return;
    }
    const int from = deal_out<BoxTree::kChildren>(pending);
    levels[level].pending[lane()] = pending;
    const std::uint32_t parent = __shfl_sync(kAllLanes, levels[level].nodes[lane()], from);
    node = from < 0 ? ~0U : parent * BoxTree::kChildren + lane() % BoxTree::kChildren;
  }
}

struct MeasureByWarp {
  MeasureLists pass;

  EVERYPAIR_DEVICE void operator()(std::uint32_t cluster) const {
    std::int64_t leaves = 0;
    const auto count = [&](std::uint32_t /*leaf*/, unsigned marked) { leaves += __popc(marked); };
    with_box(pass.search, cluster, [&](const auto& box) { each_near_leaves(pass.search.other.tree, box, count); });
    if (lane() == 0) pass.room[cluster] = leaves * kClusterRows;
  }
};

struct FillByWarp {
  FillLists pass;

  EVERYPAIR_DEVICE void operator()(std::uint32_t n) const {
    const NearSearch& search = pass.search;
    const std::int64_t cluster = pass.rooms.first_cluster + n;
    Partner* const list = pass.partners + pass.rooms.first_partner(cluster);
    std::uint32_t count = 0;
    with_box(search, cluster, [&](const auto& box) { count = fill(cluster, box, list); });
    __syncwarp();
    pass.sort_out_lanes(cluster, list + lane(), std::int64_t{count} - lane(), kLanes);
    __syncwarp();
    if (lane() != 0) return;
    if (search.skips != nullptr) pass.leave_out(cluster, list, count);
    pass.cut_into_segments(cluster, count);
  }

  // Returns how many.
  template <class Box>
  EVERYPAIR_DEVICE std::uint32_t fill(std::int64_t cluster, const Box& box, Partner* list) const {
    constexpr int kAtOnce = Box::kPointsAtOnce;  // for each lane
    const NearSearch& search = pass.search;
    const std::uint32_t lanes = (1U << search.own.tree.rows_in(0, cluster)) - 1;
    std::uint32_t count = 0;
    each_near_leaves(search.other.tree, box, [&](std::uint32_t own_leaf, unsigned marked) {
      while (marked != 0) {
        std::uint32_t places[kAtOnce];
        bool is_near[kAtOnce];
#pragma unroll
        for (int n = 0; n < kAtOnce; ++n) {
          const int from = deal_out<kClusterRows>(marked);
          places[n] = __shfl_sync(kAllLanes, own_leaf, from) * kClusterRows + lane() % kClusterRows;
          const bool exists = from >= 0 && places[n] < search.other.tree.rows;
          is_near[n] = box.reaches(exists ? places[n] : 0) && exists;
        }
#pragma unroll
        for (int n = 0; n < kAtOnce; ++n) {
          const unsigned found = __ballot_sync(kAllLanes, is_near[n]);
          const bool is_own = search.one_set && places[n] / kClusterRows == cluster;
          const std::uint32_t others = is_own ? lanes & ~(1U << lane() % kClusterRows) : lanes;
          if (is_near[n]) list[count + tensor::lanes_before(found)] = {places[n], others};
          count += __popc(found);
        }
      }
    });
    return count;
  }
};

}  // namespace

void measure_lists_by_warps(const Device& device, const MeasureLists& pass, std::int64_t clusters) {
  tensor::launch_warps("everypair::sum::measure_lists", device, clusters, MeasureByWarp{pass});
}

void fill_lists_by_warps(const Device& device, const FillLists& pass, std::int64_t clusters) {
  tensor::launch_warps("everypair::sum::fill_lists", device, clusters, FillByWarp{pass});
}

}  // namespace everypair::detail
