// A few queries against many rows, 32 rows to a warp at a time. Bound by reading the rows once for each query.
// Neighbours take no lock: each warp keeps its best in its lanes (Johnson, Douze and Jegou's warp select), and one team
// merges them.
#include "everypair/kernels/points/cuda/exact.hpp"

namespace everypair::detail::points {
namespace {

constexpr int kScanWarps = 4;
constexpr int kScanTeamsEach = 4;  // for a multiprocessor
constexpr int kMergeWarps = 16;

// Lane n holds the n-th best key so far.
class WarpList {
 public:
  EVERYPAIR_DEVICE explicit WarpList(int k) : k_(k) {}

  EVERYPAIR_DEVICE static Key none() { return {kNoNeighbour, kNoNeighbour}; }
  EVERYPAIR_DEVICE Key own() const { return own_; }

  // For the whole warp.
  EVERYPAIR_DEVICE void offer(Key key) {
    for (unsigned lanes = __ballot_sync(kAllLanes, key < worst_); lanes != 0;) {
      const int from = __ffs(lanes) - 1;
      const Key entering = of_lane(key, from);
      const Key before = of_lane(own_, lane() - 1);
      if (entering < own_) own_ = lane() > 0 && entering < before ? before : entering;
      worst_ = of_lane(own_, k_ - 1);
      lanes &= __ballot_sync(kAllLanes, key < worst_) & ~(1U << from);
    }
  }

  // For the whole team. The first warp's list gains the others'.
  template <int kWarps>
  EVERYPAIR_DEVICE void merge(Key (&lists)[kWarps][kLanes]) {
    lists[warp()][lane()] = own_;
    __syncthreads();
    for (int other = 1; warp() == 0 && other < kWarps; ++other) offer(lists[other][lane()]);
  }

 private:
  EVERYPAIR_DEVICE static Key of_lane(Key key, int from) {
    return {__shfl_sync(kAllLanes, key.score, from), __shfl_sync(kAllLanes, key.index, from)};
  }

  int k_;
  Key own_ = none();
  Key worst_ = none();
};

// Teams of different queries are neighbours, so that they share the rows in the cache.
struct ScanRows {
  DirectPass pass;
  std::uint32_t teams;  // of each query
  Key* found;           // queries x teams x k; null unless the reducer keeps lists

  EVERYPAIR_DEVICE void operator()(std::uint32_t number) const {
    constexpr int kRuns = kBlockColumns / kLanes;
    __shared__ WarpPairs memory[kScanWarps];
    __shared__ Key lists[kScanWarps][kLanes];
    const Pairs& pairs = pass.pairs;
    const auto queries = static_cast<std::uint32_t>(pairs.queries.rows);
    const RowNumber i = number % queries;
    const std::uint32_t team = number / queries;
    const auto k = static_cast<int>(pass.reducer.lists.k);
    WarpPairs& own = memory[warp()];
    own.i[lane()] = i;
    WarpList best(k);
    for (std::int64_t run = team * kScanWarps + warp(); run < pass.blocks.count() * kRuns; run += teams * kScanWarps) {
      const Patch block = pass.blocks[run / kRuns];
      const std::int64_t left = block.first_column + run % kRuns * kLanes;
      if (i < block.first_row || i >= block.end_row || left >= block.end_column) continue;
      const RowNumber j = own.j[lane()] = pairs.input.row_at(lesser(left + lane(), block.end_column - 1));
      const double value = pairs.value_of(own.add_up<true>(pairs, kLanes), i, j);
      const bool exists = left + lane() < block.end_column;
      pairs.watch(value);
      if (found != nullptr) {
        const Score score = pairs.scale.score(value);
        best.offer(exists && score <= pairs.max_score && !pairs.is_skipped(i, j) ? Key{score, j} : WarpList::none());
      } else if (exists) {
        pairs.offer(pass.reducer, i, j, value, false);
      }
    }
    if (found == nullptr) return;
    best.merge(lists);
    if (thread() < k) found[(i * teams + team) * k + lane()] = best.own();
  }
};

// A team for each query. The keys that its list holds take part, so that it can be written anew, in descending order.
struct MergeFound {
  WideLists lists;
  const Key* found;
  int count;  // for each query

  EVERYPAIR_DEVICE void operator()(std::uint32_t i) const {
    constexpr int kAtOnce = 4;
    __shared__ Key of_warps[kMergeWarps][kLanes];
    const auto k = static_cast<int>(lists.k);
    WarpList best(k);
    best.offer(thread() < k ? lists.list(i)[lane()] : WarpList::none());
    for (int first = 0; first < count; first += kAtOnce * kMergeWarps * kLanes) {
      Key keys[kAtOnce];
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) {
        const int place = first + n * kMergeWarps * kLanes + thread();
        keys[n] = place < count ? found[i * count + place] : WarpList::none();
      }
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) best.offer(keys[n]);
    }
    best.merge(of_warps);
    if (thread() < k) lists.list(i)[k - 1 - lane()] = best.own();
  }
};

}  // namespace

bool run_few_queries(const Device& device, const DirectPass& pass) {
  const std::int64_t queries = pass.pairs.queries.rows;
  const bool has_lists = pass.reducer.kind == AnyReducer::Kind::lists;
  const std::int64_t k = has_lists ? pass.reducer.lists.k : 0;
  if (pass.pairs.one_set || queries > kFewQueries || k > kLanes || pass.reducer.kind == AnyReducer::Kind::bins) {
    return false;
  }
  const std::int64_t teams = std::min(std::max<std::int64_t>(multiprocessors(device) * kScanTeamsEach / queries, 1),
                                      pass.blocks.count() * (kBlockColumns / kLanes / kScanWarps));
  const Buffer<Key> found = has_lists ? device.allocate<Key>("points::found", queries * teams * k) : Buffer<Key>();
  tensor::launch_teams("everypair::points::scan_rows", device, queries * teams, kScanWarps,
                       ScanRows{pass, static_cast<std::uint32_t>(teams), found.data()});
  if (!has_lists) return true;
  tensor::launch_teams("everypair::points::merge_found", device, queries, kMergeWarps,
                       MergeFound{pass.reducer.lists, found.data(), static_cast<int>(teams * k)});
  device.fence();
  return true;
}

}  // namespace everypair::detail::points
