// Every search of points, on every loop, against plain loops.
#include <algorithm>
#include <cstdlib>

#include "cloud.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/kernels/points/tree/box_tree.hpp"
#include "support/catch.hpp"
#include "units.hpp"

namespace point_tests {
namespace {

constexpr Metric kEuclidean = Metric::euclidean;
constexpr Metric kCosine = Metric::cosine;
constexpr Metric kDot = Metric::dot;
constexpr Type kHalf = Type::u16;
constexpr Type kSingle = Type::f32;
constexpr Type kDouble = Type::f64;

// Each metric with a filter meets each spread, and so does the tree, at sizes round the edges of blocks, slabs and
// rounds.
std::vector<CloudShape> all_shapes() {
  std::vector<CloudShape> shapes{
      {kEuclidean, Spread::random, kDouble, 1, 1},
      {kCosine, Spread::random, kHalf, 2, 2},
      {kEuclidean, Spread::random, kSingle, 3, 1030},
      {kEuclidean, Spread::sorted, kSingle, 8, 780, 0, true},
      {kCosine, Spread::clumped, kHalf, 129, 257, 0, true},
      {kDot, Spread::random, kSingle, 330, 260, 130, true},
      {kEuclidean, Spread::clumped, kSingle, 65536, 5, 3},
      {kDot, Spread::equal, kSingle, 65536, 4},
      {kEuclidean, Spread::lattice, kHalf, 9, 9000, 1},
      {kEuclidean, Spread::clumped, kHalf, 6, 4200, 3},
      {kCosine, Spread::duplicated, kSingle, 40, 3000, 4, true},
      {Metric::manhattan, Spread::lattice, kHalf, 20, 300},
      {Metric::manhattan, Spread::uneven, kDouble, 131, 270, 19, true},
      {Metric::chebyshev, Spread::shifted, kSingle, 5, 520},
      {Metric::chebyshev, Spread::huge, kDouble, 33, 700, 2},
  };
  int n = 0;
  for (int spread = 0; spread <= static_cast<int>(Spread::huge); ++spread) {
    for (const Metric metric : {kEuclidean, kCosine, kDot}) {
      const Type type = spread >= static_cast<int>(Spread::tiny) ? (n % 4 == 0 ? kSingle : kDouble)
                                                                 : std::array{kDouble, kSingle, kHalf, kSingle}[n % 4];
      const bool has_queries = n % 5 % 2 == 1;
      shapes.push_back({metric, static_cast<Spread>(spread), type, std::array{7, 16, 33, 65, 12, 24, 4}[n % 7],
                        has_queries ? 900 : 262 + n % 2 * 60, has_queries ? 35 + n : 0});
      ++n;
    }
    const Metric metric = std::array{kEuclidean, Metric::manhattan, kEuclidean, Metric::chebyshev}[spread % 4];
    const int dimensions = spread % 3 + 1;
    shapes.push_back({metric, static_cast<Spread>(spread), spread > 6 ? kDouble : kSingle, dimensions,
                      (64 << dimensions) + 17 * spread, spread % 4 == 1 ? 140 : 0, spread % 5 == 2});
  }
  // An emulator or the thread sanitizer, ten times slower, gets every fifth.
  if (std::getenv("EVERYPAIR_TEST_FEWER") != nullptr) std::erase_if(shapes, [&](const auto&) { return n++ % 5 != 1; });
  return shapes;
}

const std::vector<Cloud>& clouds() {
  static const std::vector<CloudShape> shapes = all_shapes();
  static const std::vector<Cloud> made(shapes.begin(), shapes.end());
  return made;
}

// Each call also takes the next of the other loops. `make` takes a context and a comparison.
template <class Make>
void check_loops(Comparison comparison, const Columns& expected, const Make& make) {
  static std::size_t turn = 0;
  everypair::Workspace workspace;  // so that the later jobs get memory that is not clean
  const MakeJob make_job = [&] { return make(everypair::Context{.workspace = &workspace}, comparison); };
  const auto filters = all_filters();
  CHECK(difference(run_whole(make_job), expected) == "");
  comparison.buffer = 5000;
  comparison.point_loops = filters.front();
  {
    INFO("filtered, in scattered batches");
    CHECK(difference(run_scattered(make_job), expected) == "");
  }
  const std::size_t other = turn++ % (filters.size() + 1);
  comparison.point_loops = other < filters.size() ? filters[other] : nullptr;
  comparison.portable = comparison.point_loops == nullptr;
  {
    INFO((comparison.portable ? "portable" : filters[other]->filter->name));
    CHECK(difference(run_whole(make_job), expected) == "");
  }
  if (comparison.width() > points::kMostTreeDimensions) return;
  INFO("perhaps by a tree, in scattered batches");
  comparison.point_loops = nullptr;
  comparison.portable = turn % 2 == 0;
  if (turn % 3 == 0) comparison.prepared = prepare_input({}, comparison);
  CHECK(difference(run_scattered(make_job), expected) == "");
}

TEST_CASE("each point's nearest") {
  int n = 0;
  for (const Cloud& cloud : clouds()) {
    const int k = std::array{1, 10, 3, 40, 6}[n % 5];
    const bool self = cloud.shape().queries == 0 && n % 4 == 1;
    const auto limit = n++ % 3 == 2 ? std::optional(cloud.quantile(0.02)) : std::nullopt;
    INFO(cloud.name() << "; k " << k);
    check_loops(cloud.comparison(limit), cloud.knn(k, limit, self),
                [&](const auto& context, const auto& pairs) { return make_knn_job(context, pairs, k, self); });
  }
}

TEST_CASE("a tree keeps lists of each length round those at which a GPU holds them elsewhere") {
  const Cloud cloud({kEuclidean, Spread::lattice, kSingle, 3, 600});
  for (const int k : {16, 17, 32, 33}) {
    INFO("k " << k);
    const auto limit = k == 17 ? std::optional(cloud.quantile(0.02)) : std::nullopt;
    const MakeJob make_job = [&] { return make_knn_job({}, cloud.comparison(limit), k); };
    CHECK(difference(run_scattered(make_job), cloud.knn(k, limit, false)) == "");
  }
}

TEST_CASE("the pairs of points within a limit that is one of their values") {
  int n = 0;
  for (const Cloud& cloud : clouds()) {
    const double limit = cloud.quantile(n % 4 == 3 ? 0.2 : 0.004);
    INFO(cloud.name());
    const Comparison comparison = cloud.comparison(limit);
    check_loops(comparison, cloud.within(limit),
                [](const auto& context, const auto& pairs) { return make_within_job(context, pairs, 1 << 30); });
    if (n++ % 2 == 0 && cloud.shape().queries == 0) {
      check_loops(comparison, cloud.components(limit), make_components_job);
    } else if (n % 3 == 0) {
      check_loops(comparison, cloud.counts(limit), make_count_job);
    }
  }
}

TEST_CASE("the closest pairs, the histogram and the matrix of points") {
  int n = 0;
  for (const Cloud& cloud : clouds()) {
    INFO(cloud.name());
    if (cloud.shape().rows == 1) continue;
    if (n % 2 == 0) {
      const int k = n % 4 == 0 ? 1 : 300;
      check_loops(cloud.comparison(), cloud.closest(k),
                  [&](const auto& context, const auto& pairs) { return make_closest_job(context, pairs, k); });
    }
    std::vector<double> edges{cloud.quantile(0.0001), cloud.quantile(0.001), cloud.quantile(n % 4 == 1 ? 0.9 : 0.002)};
    std::ranges::sort(edges);
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    if (n % 2 == 1 && edges.size() > 1) {
      check_loops(cloud.comparison(), cloud.histogram(edges),
                  [&](const auto& context, const auto& pairs) { return make_histogram_job(context, pairs, edges); });
    }
    if (n++ % 3 != 0 || cloud.shape().skips) continue;
    check_loops(cloud.comparison(), cloud.matrix(),
                [](const auto& context, const auto& pairs) { return make_matrix_job(context, pairs, {Type::f64}); });
  }
}

// At sizes that plain loops cannot reach, the direct loop, which the cases above check, is the reference.
TEST_CASE("many rounds of the filter, on prepared points too, agree with the direct loop") {
  const bool is_slow = kOnHost && std::getenv("EVERYPAIR_TEST_FEWER") != nullptr;
  const int rows = is_slow ? 1500 : kOnHost ? 3500 : 60'000;
  const points::Loops direct{"direct", points::tuned_loops().direct};
  for (const CloudShape& shape : {CloudShape{kEuclidean, Spread::sorted, kSingle, 24, rows},
                                  CloudShape{kCosine, Spread::duplicated, kHalf, kOnHost ? 16 : 200, rows},
                                  CloudShape{kDot, Spread::random, kSingle, kOnHost ? 16 : 330, 4 * rows, 300}}) {
    const Cloud cloud(shape);
    INFO(cloud.name());
    Comparison comparison = cloud.comparison();
    const auto knn = [&] { return make_knn_job({}, comparison, 10); };
    const auto within = [&] { return make_within_job({}, comparison, 1 << 30); };
    comparison.point_loops = &direct;
    const Columns neighbours = run_whole(knn);
    for (const points::Loops* const loops : all_filters()) {
      comparison.point_loops = loops;
      CHECK(difference(run_scattered(knn), neighbours) == "");
      if (kOnHost) break;
    }
    comparison = cloud.comparison(neighbours[1][shape.spread == Spread::duplicated ? 0 : 9]);
    comparison.point_loops = &direct;
    const Columns pairs = run_whole(within);
    const Columns near = run_whole(knn);
    comparison.point_loops = nullptr;
    comparison.prepared = prepare_input({}, comparison);
    CHECK(difference(run_whole(within), pairs) == "");
    CHECK(difference(run_whole(knn), near) == "");
  }
}

TEST_CASE("long lists of candidates, which take a GPU one warp, several or none, agree with the direct loop") {
  const int rows = kOnHost ? 500 : 12'000;
  const points::Loops direct{"direct", points::tuned_loops().direct};
  for (const auto& [shape, k] : {std::pair{CloudShape{kEuclidean, Spread::sorted, kSingle, 24, rows, 0, true}, 33},
                                 {{kCosine, Spread::duplicated, kHalf, 16, rows}, 160},
                                 {{kEuclidean, Spread::outliers, kSingle, 16, rows}, 40},
                                 {{kEuclidean, Spread::equal, kSingle, 16, rows, 100}, 100},
                                 {{kDot, Spread::random, kSingle, 40, rows, 100}, rows / 5},
                                 {{kEuclidean, Spread::clumped, kDouble, 16, rows, 40}, rows / 4}}) {
    const Cloud cloud(shape);
    INFO(cloud.name() << "; k " << k);
    Comparison comparison = cloud.comparison();
    const auto knn = [&, k = k] { return make_knn_job({}, comparison, k); };
    for (int turn = 0; turn < 2; ++turn) {
      comparison.point_loops = &direct;
      const Columns neighbours = run_whole(knn);
      comparison.point_loops = all_filters().front();
      CHECK(difference(run_whole(knn), neighbours) == "");
      CHECK(difference(run_scattered(knn), neighbours) == "");
      comparison = cloud.comparison(neighbours[1][k / 2]);
    }
  }
}

TEST_CASE("a tree of many levels agrees with the direct loop") {
  const points::Loops direct{"direct", points::tuned_loops().direct};
  const int rows = !kOnHost ? 70'000 : std::getenv("EVERYPAIR_TEST_FEWER") != nullptr ? 2100 : 8300;
  for (const CloudShape& shape : {CloudShape{kEuclidean, Spread::clumped, kSingle, 3, rows},
                                  CloudShape{Metric::manhattan, Spread::lattice, kDouble, 5, rows, 700}}) {
    const Cloud cloud(shape);
    INFO(cloud.name());
    const auto check = [&](std::optional<double> limit, const auto& make) {
      Comparison comparison = cloud.comparison(limit);
      const MakeJob make_job = [&] { return make(comparison); };
      const std::unique_ptr<Job> job = make_job();
      job->load();
      CHECK(job->plan().kernel.ends_with("tree"));
      const Columns found = run_whole(make_job);
      comparison.point_loops = &direct;
      CHECK(difference(found, run_whole(make_job)) == "");
    };
    const double limit = shape.queries > 0 ? 1 : 0.1;
    check({}, [](const Comparison& pairs) { return make_knn_job({}, pairs, 12); });
    check({}, [](const Comparison& pairs) { return make_closest_job({}, pairs, 500); });
    check(limit, [](const Comparison& pairs) { return make_within_job({}, pairs, 1 << 30); });
    check(3, [](const Comparison& pairs) { return make_count_job({}, pairs); });
    check({}, [](const Comparison& pairs) { return make_histogram_job({}, pairs, std::vector{0.001, 0.5, 1.0}); });
  }
}

TEST_CASE("far outliers leave the other points apart on the curve") {
  const Comparison comparison = Cloud({kEuclidean, Spread::outliers, kSingle, 3, 3000}).comparison();
  const Device device;
  const Array values = device.upload("test", comparison.input.points().values);
  const points::OwnedTree tree(device, {3000, kSingle, values.data()}, 3);
  std::vector<Key> order(3000);
  device.copy(order.data(), Place::host, tree.view().order, Place::device, 3000);
  int crowded = 0;
  for (std::size_t n = 1; n < order.size(); ++n) crowded += order[n].score == order[n - 1].score ? 1 : 0;
  CHECK(crowded < 30);
}

TEST_CASE("Hilbert's curve goes from each cell to one beside it") {
  for (const int dimensions : {1, 2, 3, 6}) {
    points::HilbertCurve curve{dimensions};
    curve.cells_per_length = 1;
    std::vector<double> cells;
    for (int cell = 0; cell < 1 << 2 * dimensions; ++cell) {
      for (int k = 0; k < dimensions; ++k) cells.push_back(cell >> 2 * k & 3);
    }
    const points::Side side{1 << 2 * dimensions, kDouble, cells.data()};
    std::vector<int> order(side.rows);
    for (int cell = 0; cell < side.rows; ++cell) order.at(curve(side, cell)) = cell;
    const points::Pairs pairs{side, side, dimensions, Metric::manhattan};
    CHECK(std::ranges::adjacent_find(order, [&](int a, int b) { return pairs.value(a, b) != 1; }) == order.end());
  }
}

}  // namespace
}  // namespace point_tests
