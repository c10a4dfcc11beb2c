// A tile is a run of queries along the curve, with all their partners. Tiles are numbered in a scattered order, so that
// any range of them is a fair sample of clumped points, and parts and ranks get equal work.
#include "everypair/kernels/points/tree/engine.hpp"

#include <algorithm>
#include <numeric>

#include "everypair/kernels/points/packing.hpp"
#include "everypair/kernels/points/tree/bin_table.hpp"
#include "everypair/kernels/points/tree/visitors.hpp"

namespace everypair::detail::points {
namespace {

constexpr std::int64_t kTileQueries = TreePass::kTileQueries;

// Ordering a row takes about as long as comparing it with this many.
constexpr std::int64_t kLeastQueriesForTree = 128;

constexpr std::int64_t kSampledPairs = 2048;

struct CountSampledPairs {
  Pairs pairs;

  KOKKOS_FUNCTION void operator()(std::int64_t n, std::int64_t& passing) const {
    const auto i = static_cast<RowNumber>(n * pairs.queries.rows / kSampledPairs);
    const auto j = static_cast<RowNumber>((n * 1265 + 1) % kSampledPairs * pairs.input.rows / kSampledPairs);
    passing += pairs.scale.score(pairs.value(i, j)) <= pairs.max_score ? 1 : 0;
  }
};

struct AddCounts {
  const std::uint32_t* counts;

  KOKKOS_FUNCTION void operator()(std::int64_t row, std::int64_t& all) const { all += counts[row]; }
};

class TreeEngine final : public Engine {
 public:
  TreeEngine(const Device& device, const Pairs& pairs, const Reducer& kind, const Loops& loops,
             std::shared_ptr<const OwnedTree> tree)
      : device_(device),
        pairs_(pairs),
        room_for_hits_(is_one_of<Hits>(kind) ? static_cast<std::int64_t>(std::get<Hits>(kind).capacity) : 0),
        loops_(loops),
        tree_(std::move(tree)),
        evaluated_(device.zeros<std::uint64_t>("points::evaluated", kCountShards)) {}

  EnginePlan plan() override {
    if (!tree_) tree_ = std::make_shared<OwnedTree>(device_, pairs_.input, static_cast<int>(pairs_.dimensions));
    if (!pairs_.one_set) query_order_ = order_along(device_, tree_->view().curve, pairs_.queries);
    if (pairs_.skips.input_groups != nullptr) labels_ = label_nodes(device_, tree_->view(), pairs_.skips.input_groups);
    const std::int64_t queries_at_once = kOnHost ? 2048 * device_.concurrency() : 1 << 20;
    return {.kernel = std::string(loops_.name) + ", tree",
            .tiles = tiles(),
            .first_batch = queries_at_once / kTileQueries,
            .tiling = "points, scattered runs of " + std::to_string(kTileQueries) + " " + kTreeOrder,
            .stripe_rows = kOnHost && room_for_hits_ > 0 ? rows_of_a_patch() : 128 * queries_at_once,
            .row_cost = pairs_.input.rows * 16};
  }

  void run(const Region& region, const Reducer& reducer) override {
    const std::int64_t rows = pairs_.queries.rows;
    TreePass pass = pass_for(reducer);
    const Key* const order = pass.order;
    pass.bin_table = bin_table_for(pass.reducer.bins);
    pass.labels = labels_.data();
    if (region.tiles.count() > 0) {
      pass.first = region.tiles.first * kTileQueries;
      pass.end = region.tiles.end * kTileQueries;
      pass.stride = region.tiles.count() < tiles() ? scattering_stride(tiles()) : 1;
      loops_.traverse(device_, pass);
    }
    for (const Patch& patch : region.patches) {
      // Unless they are very few, it pays to pick a patch's rows from the order of all.
      const bool picks = 256 * (patch.end_row - patch.first_row) >= rows;
      pass.order = picks ? order : nullptr;
      pass.first = picks ? 0 : patch.first_row;
      pass.end = picks ? rows : patch.end_row;
      pass.by_patch = true;
      loops_.traverse(device_, pass);
    }
  }

  std::optional<std::uint64_t> pairs_evaluated() const override {
    const Array shards = device_.download(evaluated_.array());
    const auto counts = shards.as<const std::uint64_t>();
    return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
  }

  const Hit* sort_hits(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) override {
    return (kOnHost ? sort_runs_by_place : loops_.sort_hits)(device, patch, hits, spare, count);
  }

 private:
  std::int64_t tiles() const { return ceil_div(pairs_.queries.rows, kTileQueries); }

  TreePass pass_for(const Reducer& reducer) const {
    const Key* const order = pairs_.one_set ? tree_->view().order : query_order_.data();
    return {pairs_, AnyReducer(reducer), tree_->view(), order, 0, 0, evaluated_.data()};
  }

  // A patch's rows lie all over the tree, and share its leaves only where they are many. So a batch has as many as fit
  // the buffer and half a second, by the partners of a sample.
  std::int64_t rows_of_a_patch() const {
    constexpr std::int64_t kSampledTiles = 8;
    constexpr std::int64_t kHitsOfThread = 25'000'000;  // from both ends
    constexpr std::int64_t kRowAsHits = 16;
    if (tiles() <= 8 * kSampledTiles) return pairs_.queries.rows;
    const auto counts = device_.zeros<std::uint32_t>("points::sampled_counts", pairs_.queries.rows);
    TreePass pass = pass_for(RowCounts{counts.data()});
    pass.end = kSampledTiles * kTileQueries;
    pass.stride = scattering_stride(tiles());
    loops_.traverse(device_, pass);
    const std::int64_t partners =
        device_.add_up("points::add_counts", counts.size(), AddCounts{counts.data()}) / pass.end;
    const std::int64_t in_time = device_.concurrency() * kHitsOfThread / (partners + kRowAsHits);
    return std::min(in_time, room_for_hits_ / (partners + partners / 16 + 1)) + 1;
  }

  const BinTable* bin_table_for(const HistogramBins& bins) {
    if (bins.edges == nullptr || bins.bins > BinTable::kMostBins) return nullptr;
    if (!bin_table_) {
      const Array edges = device_.download(Array::borrow(bins.edges, bins.bins + 1, {}, Place::device));
      bin_table_.emplace(pairs_.distance(), edges.as<const double>());
    }
    return &*bin_table_;
  }

  Device device_;
  const Pairs& pairs_;
  std::int64_t room_for_hits_;  // of a patch
  const Loops& loops_;
  std::shared_ptr<const OwnedTree> tree_;
  Buffer<std::uint64_t> evaluated_;
  Buffer<Key> query_order_;
  Buffer<NodeLabel> labels_;
  std::optional<BinTable> bin_table_;
};

template <bool kOpen>
void launch_traversal(const Device& device, const TreePass& pass) {
  const auto launch = [&]<class Kernel>(const Kernel& kernel) {
    device.for_each<DynamicSchedule>("points::traverse", ceil_div(pass.end - pass.first, Kernel::kRun), kernel);
  };
  switch (pass.reducer.kind) {
    case AnyReducer::Kind::lists: return launch(TraverseQueries<kOpen, NeighbourVisitor>{pass});
    case AnyReducer::Kind::counts: return launch(TraverseQueries<kOpen, CountVisitor>{pass});
    case AnyReducer::Kind::bins: return launch(TraverseQueries<kOpen, BinVisitor>{pass});
    default: return launch(TraverseQueries<kOpen, PairVisitor>{pass});
  }
}

}  // namespace

// With fewer rows, most boxes touch each other.
bool may_have_tree(const Pairs& pairs) {
  return !is_similarity(pairs.metric) && pairs.dimensions <= kMostTreeDimensions &&
         pairs.input.rows >> pairs.dimensions >= 64;
}

bool tree_may_pay(const Pairs& pairs, const Reducer& kind, bool is_built) {
  if (!may_have_tree(pairs) || is_one_of<DenseValues>(kind)) return false;
  if (const auto* lists = std::get_if<WideLists>(&kind); lists != nullptr && lists->k > pairs.input.rows / 16)
    return false;
  return is_built || pairs.queries.rows >= kLeastQueriesForTree;
}

bool tree_pays(const Device& device, const Pairs& pairs, const Reducer& kind) {
  if (is_one_of<WideLists, BestPairs, RowCounts>(kind)) return true;
  // Where most pairs pass, only a GPU's tuned direct loop bins or unites them more quickly.
  const bool takes_nodes_whole = is_one_of<HistogramBins>(kind) || (is_one_of<Forest>(kind) && !pairs.skips.any);
  if (takes_nodes_whole && (kOnHost || !pairs.space.is_open())) return true;
  return 4 * device.add_up("points::sample_pairs", kSampledPairs, CountSampledPairs{pairs}) < kSampledPairs;
}

std::unique_ptr<Engine> make_tree_engine(const Device& device, const Pairs& pairs, const Reducer& kind,
                                         const Loops& loops, std::shared_ptr<const OwnedTree> tree) {
  return std::make_unique<TreeEngine>(device, pairs, kind, loops, std::move(tree));
}

void traverse_portably(const Device& device, const TreePass& pass) {
  if constexpr (!kOnHost) {
    if (pass.pairs.space.is_open()) return launch_traversal<true>(device, pass);
  }
  launch_traversal<false>(device, pass);
}

}  // namespace everypair::detail::points
