// Lists of candidates, with a team for each row. It finds the row's threshold by bisection, and the exact values go
// into the row's free places with no lock. Fetching the candidates' bounds and rows bounds it.
#include "everypair/kernels/points/candidate_lists.hpp"

#include "everypair/kernels/cuda/list_sort.hpp"
#include "everypair/kernels/points/cuda/exact.hpp"

namespace everypair::detail::points {
namespace {

constexpr int kHeld = 20;  // candidates, in a thread's registers
constexpr int kMostWarps = 16;

// Ascending as the costs do. A row that is too large to round gives NaN, which bounds nothing.
EVERYPAIR_DEVICE std::uint32_t ordered_bits(float cost) {
  const std::uint32_t bits = __float_as_uint(fminf(cost, HUGE_VALF));
  return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}
EVERYPAIR_DEVICE float cost_of(std::uint32_t ordered) {
  return __uint_as_float(ordered >> 31 != 0 ? ordered ^ 1U << 31 : ~ordered);
}

// For the whole team: the sum of `own` over the threads before this one's warp, and over all.
struct TeamSum {
  int before = 0;
  int all = 0;

  EVERYPAIR_DEVICE explicit TeamSum(int own) {
    __shared__ int of_warps[kMostWarps];
    all = __reduce_add_sync(kAllLanes, own);
    if (blockDim.y == 1) return;
    if (lane() == 0) of_warps[warp()] = all;
    __syncthreads();
    const int of_warp = lane() < blockDim.y ? of_warps[lane()] : 0;
    before = __reduce_add_sync(kAllLanes, lane() < warp() ? of_warp : 0);
    all = __reduce_add_sync(kAllLanes, of_warp);
    __syncthreads();
  }
};

struct TightenByTeam {
  TightenThresholds pass;

  EVERYPAIR_DEVICE void operator()(std::uint32_t row) const {
    const CandidateLists& lists = pass.lists;
    const auto count = static_cast<std::uint32_t>(lesser(lists.counts[row], lists.capacity));
    const auto slot_of = [](int n) { return n * blockDim.y * kLanes + thread(); };
    Candidate* const entries = &lists.entry(row, 0);
    const double own_width = pass.width_of(row);
    Candidate held[kHeld];
    std::uint32_t most[kHeld];
#pragma unroll
    for (int n = 0; n < kHeld; ++n) held[n] = slot_of(n) < count ? entries[slot_of(n)] : Candidate{};
#pragma unroll
    for (int n = 0; n < kHeld; ++n) {
      most[n] = slot_of(n) < count ? ordered_bits(pass.most_cost(own_width, held[n].least_cost, held[n].column)) : ~0U;
    }
    const float threshold = pass.by_exact_list(row, bound_of_best(most, lists.thresholds[row]));

    const auto stays = [&](int n) { return slot_of(n) < count && held[n].least_cost <= threshold; };
    int own = 0;
#pragma unroll
    for (int n = 0; n < kHeld; ++n) own += stays(n) ? 1 : 0;
    const TeamSum kept(own);
    int next = kept.before;
#pragma unroll
    for (int n = 0; n < kHeld; ++n) {
      const unsigned staying = __ballot_sync(kAllLanes, stays(n));
      if (stays(n)) entries[next + tensor::lanes_before(staying)] = held[n];
      next += __popc(staying);
    }
    if (thread() == 0) pass.settle(row, kept.all, threshold);
  }

  // A cost that K upper bounds do not pass, and few more; or else `threshold`.
  EVERYPAIR_DEVICE float bound_of_best(const std::uint32_t (&most)[kHeld], float threshold) const {
    const auto k = static_cast<int>(pass.lists.k);
    std::uint32_t high = ordered_bits(threshold);
    for (std::uint32_t low = 0; low < high;) {
      const std::uint32_t middle = low + (high - low) / 2;
      int own = 0;
#pragma unroll
      for (const std::uint32_t bound : most) own += bound <= middle ? 1 : 0;
      const int below = TeamSum(own).all;
      below < k ? low = middle + 1 : high = middle;
      if (below >= k && below <= k + k / 64) break;
    }
    return cost_of(high);
  }
};

// A warp to a row. It takes candidates from the end of their list.
struct FillFreePlaces {
  TightenThresholds pass;

  EVERYPAIR_DEVICE void operator()(std::uint32_t row) const {
    __shared__ WarpPairs memory[tensor::kTeamWarps];
    const Pairs& pairs = pass.pairs;
    const RowNumber i = pairs.queries.row_at(row);
    Key* const keys = pass.exact.list(i);
    WarpPairs& own = memory[warp()];
    own.i[lane()] = i;
    auto count = static_cast<int>(pass.lists.counts[row]);
    for (int first = 0; first < pass.exact.k && count > 0; first += kLanes) {
      const bool is_free = first + lane() < pass.exact.k && WideKeys::is_free(keys[first + lane()]);
      const unsigned free = __ballot_sync(kAllLanes, is_free);
      if (free == 0) continue;
      const int slot = count - 1 - tensor::lanes_before(free);
      const RowNumber j = own.j[lane()] = pairs.input.row_at(pass.lists.entry(row, max(slot, 0)).column);
      const Score score = pairs.scale.score(pairs.value_of(own.add_up<true>(pairs, kLanes), i, j));
      if (is_free && slot >= 0 && score <= pairs.max_score) keys[first + lane()] = {score, j};
      count = max(count - __popc(free), 0);
    }
    __syncwarp();
    if (lane() == 0) pass.lists.counts[row] = count;
  }
};

void tighten_by_teams(const Device& device, const TightenThresholds& pass) {
  const auto warps = static_cast<int>(ceil_div(pass.lists.capacity, kHeld * kLanes));
  tensor::launch_teams("everypair::points::tighten", device, pass.lists.rows, warps, TightenByTeam{pass});
}

void fill_free_places(const Device& device, const TightenThresholds& pass) {
  tensor::launch_warps("everypair::points::fill_free_places", device, pass.lists.rows, FillFreePlaces{pass});
  tensor::sort_long_lists(device, pass.exact, 0, pass.lists.rows);
}

}  // namespace

const TeamListLoops kTeamListLoopsOnCuda{kHeld * kLanes * kMostWarps, tighten_by_teams, fill_free_places};

}  // namespace everypair::detail::points
