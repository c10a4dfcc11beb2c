// A tile is a run of queries along the curve, with all their partners.
#include "everypair/kernels/points/tree/engine.hpp"

#include <algorithm>

#include "everypair/kernels/points/tree/visitors.hpp"

namespace everypair::detail::points {
namespace {

constexpr std::int64_t kTileQueries = 256;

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

class TreeEngine final : public Engine {
 public:
  TreeEngine(const Device& device, const Pairs& pairs, const Loops& loops, std::shared_ptr<const OwnedTree> tree)
      : device_(device), pairs_(pairs), loops_(loops), tree_(std::move(tree)) {}

  EnginePlan plan() override {
    if (!tree_) tree_ = std::make_shared<OwnedTree>(device_, pairs_.input, static_cast<int>(pairs_.dimensions));
    if (!pairs_.one_set) query_order_ = order_along(device_, tree_->view().curve, pairs_.queries);
    const std::int64_t queries_at_once = kOnHost ? 2048 * device_.concurrency() : 1 << 20;
    return {.kernel = std::string(loops_.name) + ", tree",
            .tiles = ceil_div(pairs_.queries.rows, kTileQueries),
            .first_batch = queries_at_once / kTileQueries,
            .tiling = "points, runs of " + std::to_string(kTileQueries) + " along Hilbert's curve",
            .stripe_rows = 128 * queries_at_once,  // a patch's rows lie all over the tree, so few would share no leaves
            .row_cost = pairs_.input.rows * 16};
  }

  void run(const Region& region, const Reducer& reducer) override {
    const std::int64_t rows = pairs_.queries.rows;
    const Key* const order = pairs_.one_set ? tree_->view().order : query_order_.data();
    const auto traverse = [&](const Key* by, std::int64_t first, std::int64_t end) {
      loops_.traverse(device_, {pairs_, AnyReducer(reducer), tree_->view(), by, first, std::min(end, rows)});
    };
    if (region.tiles.count() > 0) traverse(order, region.tiles.first * kTileQueries, region.tiles.end * kTileQueries);
    for (const Patch& patch : region.patches) {
      // Unless they are very few, it pays to pick a patch's rows from the order of all.
      if (256 * (patch.end_row - patch.first_row) >= rows) {
        traverse(order, 0, rows);
      } else {
        traverse(nullptr, patch.first_row, patch.end_row);
      }
    }
  }

  const Hit* sort_hits(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) override {
    return loops_.sort_hits(device, patch, hits, spare, count);
  }

 private:
  Device device_;
  const Pairs& pairs_;
  const Loops& loops_;
  std::shared_ptr<const OwnedTree> tree_;
  Buffer<Key> query_order_;
};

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
  return 4 * device.add_up("points::sample_pairs", kSampledPairs, CountSampledPairs{pairs}) < kSampledPairs;
}

std::unique_ptr<Engine> make_tree_engine(const Device& device, const Pairs& pairs, const Loops& loops,
                                         std::shared_ptr<const OwnedTree> tree) {
  return std::make_unique<TreeEngine>(device, pairs, loops, std::move(tree));
}

void traverse_portably(const Device& device, const TreePass& pass) { traverse_tree<double>(device, pass); }

}  // namespace everypair::detail::points
