// A warp takes a cluster, and tests four families of boxes or several leaves of points at once. The few clusters that
// straddle a jump of the curve have long lists, and the waits for their loads bound it.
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

// Calls `visit(leaf, marked)` for the leaves within reach, in ascending order. Each lane has a leaf, and a bit that
// says whether it is one of them.
template <class Visit>
EVERYPAIR_DEVICE void each_near_leaves(const NearSearch& search, std::int64_t cluster, const Visit& visit) {
  struct Level {
    std::uint32_t nodes[kLanes];
    unsigned pending[kLanes];
  };
  __shared__ Level of_warps[tensor::kTeamWarps][BoxTree::kMostLevels];
  Level* const levels = of_warps[tensor::warp()];
  const BoxTree& tree = search.other.tree;
  const int top = tree.levels - 1;
  std::uint32_t node = lane();
  for (int level = top;; --level) {
    const auto least = [&](int k) { return tree.least(level, node, k); };
    const bool is_near =
        node < tree.nodes(level) && search.within_reach<double, 1, BoxTree::kChildren>(cluster, least) != 0;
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
    each_near_leaves(pass.search, cluster, [&](std::uint32_t /*leaf*/, unsigned marked) { leaves += __popc(marked); });
    if (lane() == 0) pass.room[cluster] = leaves * kClusterRows;
  }
};

// NearSearch::within_reach for a point, with the cluster's box in registers and no branch, so that loads overlap.
class BoxOfThreeAxes {
 public:
  EVERYPAIR_DEVICE static bool suits(const NearSearch& search) {
    return search.own.tree.curve.dimensions == 3 && search.squared_reach <= search.reach * search.reach;
  }

  EVERYPAIR_DEVICE BoxOfThreeAxes(const NearSearch& search, std::int64_t cluster) : search_(search) {
    for (int k = 0; k < 3; ++k) {
      low_[k] = search.own.tree.least(0, cluster, k)[0];
      high_[k] = search.own.tree.least(0, cluster, k)[BoxTree::kChildren];
    }
  }

  EVERYPAIR_DEVICE bool operator()(std::uint32_t place) const {
    double square = 0;
    for (int k = 0; k < 3; ++k) {
      const double x = __ldg(search_.other.tree.coordinate(place, 0) + k * kClusterRows);
      const double below = low_[k] - x;
      const double above = x - high_[k];
      const double direct = below > above ? below : above;
      const double round = search_.periods[k] + (below > above ? above : below);
      const double gap = direct < round ? direct : round;
      square += gap > 0 ? gap * gap : 0;
    }
    return square <= search_.squared_reach;
  }

 private:
  const NearSearch& search_;
  double low_[3];
  double high_[3];
};

struct FillByWarp {
  FillLists pass;

  EVERYPAIR_DEVICE void operator()(std::uint32_t n) const {
    const NearSearch& search = pass.search;
    const std::int64_t cluster = pass.rooms.first_cluster + n;
    if (BoxOfThreeAxes::suits(search)) return fill<4>(cluster, BoxOfThreeAxes(search, cluster));
    fill<1>(cluster, [&](std::uint32_t place) {
      const auto point = [&](int k) { return search.other.tree.coordinate(place, k); };
      return search.within_reach<double, 1, 0>(cluster, point) != 0;
    });
  }

  // Each lane tests kAtOnce points in a step.
  template <int kAtOnce, class Reaches>
  EVERYPAIR_DEVICE void fill(std::int64_t cluster, const Reaches& reaches) const {
    const NearSearch& search = pass.search;
    Partner* const list = pass.partners + pass.rooms.first_partner(cluster);
    const std::uint32_t lanes = (1U << search.own.tree.rows_in(0, cluster)) - 1;
    std::uint32_t count = 0;
    each_near_leaves(search, cluster, [&](std::uint32_t own_leaf, unsigned marked) {
      while (marked != 0) {
        std::uint32_t places[kAtOnce];
        bool is_near[kAtOnce];
#pragma unroll
        for (int n = 0; n < kAtOnce; ++n) {
          const int from = deal_out<kClusterRows>(marked);
          places[n] = __shfl_sync(kAllLanes, own_leaf, from) * kClusterRows + lane() % kClusterRows;
          const bool exists = from >= 0 && places[n] < search.other.tree.rows;
          is_near[n] = reaches(exists ? places[n] : 0) && exists;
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
    __syncwarp();
    pass.sort_out_lanes(cluster, list + lane(), std::int64_t{count} - lane(), kLanes);
    __syncwarp();
    if (lane() != 0) return;
    if (search.skips != nullptr) pass.leave_out(cluster, list, count);
    pass.cut_into_segments(cluster, count);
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
