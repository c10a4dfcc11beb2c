// A warp takes a cluster, and tests four families of boxes or two leaves of points at once. With a thread for each, the
// few clusters that straddle a jump of the curve take twenty times as long as all the others.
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

struct FillByWarp {
  FillLists pass;

  EVERYPAIR_DEVICE void operator()(std::uint32_t n) const {
    const NearSearch& search = pass.search;
    const std::int64_t cluster = pass.rooms.first_cluster + n;
    Partner* const list = pass.partners + pass.rooms.first_partner(cluster);
    const std::uint32_t lanes = (1U << search.own.tree.rows_in(0, cluster)) - 1;
    std::uint32_t count = 0;
    each_near_leaves(search, cluster, [&](std::uint32_t own_leaf, unsigned marked) {
      while (marked != 0) {
        const int from = deal_out<kClusterRows>(marked);
        const std::uint32_t leaf = __shfl_sync(kAllLanes, own_leaf, from);
        const std::uint32_t place = leaf * kClusterRows + lane() % kClusterRows;
        const auto point = [&](int k) { return search.other.tree.coordinate(place, k); };
        const bool is_near =
            from >= 0 && place < search.other.tree.rows && search.within_reach<double, 1, 0>(cluster, point) != 0;
        const unsigned found = __ballot_sync(kAllLanes, is_near);
        const std::uint32_t itself = search.one_set && leaf == cluster ? 1U << lane() % kClusterRows : 0;
        if (is_near) list[count + tensor::lanes_before(found)] = {place, lanes & ~itself};
        count += __popc(found);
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
