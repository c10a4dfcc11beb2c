// Runs the tree's visitors a warp at a time, with lists and bins in shared memory. Instruction issue bounds it.
#include "everypair/kernels/points/cuda/warp_traversal.hpp"
#include "everypair/kernels/points/tree/bin_table.hpp"
#include "everypair/kernels/points/tree/visitors.hpp"

namespace everypair::detail::points {
namespace {

constexpr int kTeamThreads = tensor::kTeamWarps * kLanes;

// A max-heap of up to kMostKeys in shared memory, where a thread's keys all lie in banks of their own.
template <int kMostKeys>
class SharedList {
 public:
  EVERYPAIR_DEVICE void open(const Key* keys, std::int64_t k) {
    size_ = static_cast<int>(k);
    for (int n = 0; n < size_; ++n) set(n, keys[n]);
  }
  EVERYPAIR_DEVICE Key worst() const { return at(0); }

  EVERYPAIR_DEVICE void insert(Key key) const { replace_worst(size_, key); }

  // In descending order.
  EVERYPAIR_DEVICE void close(Key* keys) const {
    for (int left = size_; left > 0; --left) {
      keys[size_ - left] = at(0).score == kNoNeighbour ? Key{kNoNeighbour, kNoNeighbour} : at(0);
      replace_worst(left - 1, at(left - 1));
    }
  }

 private:
  struct Memory {
    Score scores[kMostKeys][kTeamThreads];
    RowNumber rows[kMostKeys][kTeamThreads];
  };

  EVERYPAIR_DEVICE static Memory& memory() {
    __shared__ Memory of_team;
    return of_team;
  }
  EVERYPAIR_DEVICE static Key at(int n) { return {memory().scores[n][thread()], memory().rows[n][thread()]}; }
  EVERYPAIR_DEVICE static void set(int n, Key key) {
    memory().scores[n][thread()] = key.score;
    memory().rows[n][thread()] = static_cast<RowNumber>(key.index);
  }

  EVERYPAIR_DEVICE static void replace_worst(int size, Key key) {
    int hole = 0;
    for (int child = 1; child < size; child = 2 * hole + 1) {
      const Key left = at(child);
      const Key right = at(min(child + 1, size - 1));
      const bool takes_right = left < right;
      const Key larger = takes_right ? right : left;
      if (!(key < larger)) break;
      set(hole, larger);
      hole = takes_right ? child + 1 : child;
    }
    set(hole, key);
  }

  int size_ = 0;
};

constexpr int kSharedCounters = 4096;

// Each slot has several counters, so that few lanes want the same.
struct SharedBins {
  BinTable::Lookup lookup;
  int slots;
  int copies;  // a power of two
};

// A box that lies within one bin counts whole.
class TableVisitor {
 public:
  EVERYPAIR_DEVICE TableVisitor(const TreePass& pass, const SharedBins& bins, std::uint32_t* counters)
      : pass_(pass),
        bins_(bins),
        own_(counters + (thread() & (bins.copies - 1))),
        reach_(__builtin_bit_cast(double, __builtin_bit_cast(std::int64_t, bins.lookup.ends[bins.slots - 1]) - 1)) {}

  EVERYPAIR_DEVICE double reach() const { return reach_; }

  template <class Way>
  EVERYPAIR_DEVICE void run(const Way& way, RowNumber i) {
    i_ = i;
    way.run(*this, pass_.pairs.one_set);
  }

  template <class Way>
  EVERYPAIR_DEVICE bool opens(const Way& way, int level, std::int64_t node, double least) const {
    const double most = way.most_sum(level, node);
    if (most > reach_) return true;
    const std::int64_t slot = bins_.lookup.slot_of(least);
    if (most >= bins_.lookup.ends[slot] || (slot > 0 && pass_.pairs.skips.any)) return true;
    add(slot, static_cast<std::uint32_t>(pass_.tree.rows_in(level, node)));
    return false;
  }

  EVERYPAIR_DEVICE void meet(std::int64_t place, double sum) const {
    if (pass_.pairs.skips.any && pass_.pairs.skips.contains(i_, pass_.tree.row_at(place))) return;
    add(bins_.lookup.slot_of(sum), 1);
  }

  EVERYPAIR_DEVICE void count(double sum, bool is_wanted) const {
    if (is_wanted && sum <= reach_) add(bins_.lookup.slot_of(sum), 1);
  }

 private:
  EVERYPAIR_DEVICE void add(std::int64_t slot, std::uint32_t pairs) const {
    atomicAdd(own_ + static_cast<int>(slot) * bins_.copies, pairs);
  }

  const TreePass& pass_;
  const SharedBins& bins_;
  std::uint32_t* own_;
  double reach_;
  RowNumber i_ = 0;
};

template <bool kUsual, class Visitor>
struct TraverseByWarps {
  using Way = WarpTraversal<kUsual>;

  TreePass pass;
  SharedBins bins;

  EVERYPAIR_DEVICE void operator()(std::uint32_t team) const {
    if constexpr (std::is_same_v<Visitor, TableVisitor>) {
      __shared__ std::uint32_t counters[kSharedCounters];
      for (int n = thread(); n < bins.slots * bins.copies; n += kTeamThreads) counters[n] = 0;
      __syncthreads();
      visit(team, TableVisitor(pass, bins, counters));
      __syncthreads();
      for (int slot = thread() + 1; slot < bins.slots; slot += kTeamThreads) {
        std::uint64_t count = 0;
        for (int copy = 0; copy < bins.copies; ++copy)
          count += counters[slot * bins.copies + ((copy + slot) & (bins.copies - 1))];
        if (count > 0) Kokkos::atomic_add(pass.reducer.bins.counts + slot - 1, count);
      }
    } else {
      visit(team, Visitor(pass, Way::plain_distance(pass.pairs)));
    }
  }

  EVERYPAIR_DEVICE void visit(std::uint32_t team, Visitor visitor) const {
    const std::int64_t n = pass.first + std::int64_t{team} * kTeamThreads + thread();
    const std::int64_t place = pass.place_of_query(n);
    const bool takes_part = n < pass.end && place < pass.pairs.queries.rows && pass.wants(pass.query_at(place)) &&
                            !pass.reducer.overflowed();
    const unsigned members = __ballot_sync(kAllLanes, takes_part);
    std::uint64_t evaluated = 0;
    if (takes_part) {
      const Way way(pass, members, pass.query_at(place), pass.start_of(place));
      visitor.run(way, pass.query_at(place));
      evaluated = way.evaluated();
    }
    for (int apart = 1; apart < kLanes; apart *= 2) evaluated += __shfl_xor_sync(kAllLanes, evaluated, apart);
    if (lane() == 0 && evaluated > 0) Kokkos::atomic_add(pass.evaluated + team % kCountShards, evaluated);
  }
};

template <class Visitor>
void launch(const Device& device, const TreePass& pass, const SharedBins& bins = {}) {
  constexpr const char* kLabel = "everypair::points::traverse";
  const std::int64_t teams = ceil_div(pass.end - pass.first, kTeamThreads);
  if (WarpTraversal<true>::suits(pass.pairs)) {
    return tensor::launch_teams(kLabel, device, teams, tensor::kTeamWarps, TraverseByWarps<true, Visitor>{pass, bins});
  }
  tensor::launch_teams(kLabel, device, teams, tensor::kTeamWarps, TraverseByWarps<false, Visitor>{pass, bins});
}

// The less shared memory, the more is left to cache the tree.
void find_neighbours(const Device& device, const TreePass& pass) {
  constexpr int kFewKeys = kMostDescending / 2;
  if (pass.reducer.lists.k <= kFewKeys) return launch<ListVisitor<SharedList<kFewKeys>>>(device, pass);
  if (pass.reducer.lists.k <= kMostDescending) return launch<ListVisitor<SharedList<kMostDescending>>>(device, pass);
  launch<NeighbourVisitor>(device, pass);
}

void count_in_bins(const Device& device, const TreePass& pass) {
  const auto slots = static_cast<int>(std::min<std::int64_t>(pass.reducer.bins.bins, kSharedCounters) + 1);
  const auto copies = static_cast<int>(std::bit_floor(std::min<unsigned>(kSharedCounters / slots, kTeamThreads)));
  // A counter must hold all the pairs of the queries that share it, and the last bin some sum.
  if (copies == 0 || kTeamThreads / copies * pass.tree.rows > UINT32_MAX || pass.bin_table->end_of(slots - 1) == 0) {
    return traverse_portably(device, pass);
  }
  std::vector<Array> kept;
  launch<TableVisitor>(device, pass, {pass.bin_table->lookup_on(device, kept), slots, copies});
  device.fence();
}

}  // namespace

void traverse_on_cuda(const Device& device, const TreePass& pass) {
  // Queries that lie far apart share little of their ways.
  if (pass.order == nullptr || 16 * pass.pairs.queries.rows < pass.tree.rows) return traverse_portably(device, pass);
  if (pass.end <= pass.first) return;
  switch (pass.reducer.kind) {
    case AnyReducer::Kind::lists: return find_neighbours(device, pass);
    case AnyReducer::Kind::counts: return launch<CountVisitor>(device, pass);
    case AnyReducer::Kind::bins: return count_in_bins(device, pass);
    default: return launch<PairVisitor>(device, pass);
  }
}

}  // namespace everypair::detail::points
