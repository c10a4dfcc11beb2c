// The searches on points, against plain loops.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "views.hpp"

namespace point_call_tests {
namespace {

using namespace everypair;
using api_tests::error_of;
using api_tests::Numbers;
using api_tests::rows_of;
using api_tests::says;
using api_tests::values_of;
using Integers = std::vector<std::int64_t>;

}  // namespace

TEST_CASE("every call on five points in the plane", "[mpi]") {
  const Context context = api_tests::all_ranks();
  const Numbers plane{0, 0, 3, 4, -5, 0, 0, 0, 0, 6};
  const std::vector<std::uint16_t> halves{0, 0, 0x4200, 0x4400, 0xC500, 0, 0, 0, 0, 0x4600};
  const int precision = GENERATE(16, 32, 64);
  const Points points = precision == 16   ? Points::of_halves(rows_of(halves, 2))
                        : precision == 32 ? Points(rows_of(std::vector<float>(plane.begin(), plane.end()), 2))
                                          : Points(rows_of(plane, 2));

  const PointNeighbours nearest = knn(context, points, {.k = 2, .max_distance = 5});
  CHECK(values_of(nearest.j) == Integers{3, 1, 4, 0, 0, 3, 0, 1, 1, -1});
  CHECK(values_of(nearest.distance) == Numbers{0, 5, std::sqrt(13), 5, 5, 5, 0, 5, std::sqrt(13), INFINITY});
  CHECK(nearest.similarity.size() == 0);

  const PointPairs near = within(context, points, {.metric = Metric::chebyshev, .max_distance = 4, .skip = {{3, 1}}});
  CHECK(values_of(near.i) == Integers{0, 0, 1});
  CHECK(values_of(near.j) == Integers{1, 3, 4});
  CHECK(values_of(near.distance) == Numbers{4, 0, 3});

  CHECK(values_of(count_within(context, points, {.max_distance = 5}).count) == Integers{3, 3, 2, 3, 1});
  CHECK(values_of(closest(context, points, {.k = 1, .metric = Metric::dot}).similarity) == Numbers{24});
  CHECK(values_of(histogram(context, points, {.edges = {0, 5, 6}}).count) == Integers{2, 6});
  CHECK(values_of(clusters(context, points, {.max_distance = 4}).cluster) == Integers{0, 1, 2, 0, 1});
  CHECK(values_of(matrix(context, points, {.metric = Metric::manhattan}).distance) ==
        Numbers{7, 5, 0, 6, 12, 7, 5, 5, 11, 6});
}

TEST_CASE("prepared points give the neighbours of a plain loop, by their own metric and by another", "[mpi]") {
  constexpr std::size_t kRows = 3000;
  constexpr std::size_t kQueries = 40;
  constexpr std::size_t kDimensions = 48;
  const Context context = api_tests::all_ranks();
  const Numbers input = api_tests::uniform(kRows * kDimensions, -1, 1, 1);
  const Numbers queries = api_tests::uniform(kQueries * kDimensions, -1, 1, 2);
  const Points library = prepare(context, rows_of(input, kDimensions), GENERATE(Metric::dot, Metric::euclidean));

  Integers expected;
  for (std::size_t i = 0; i < kQueries; ++i) {
    std::vector<std::pair<double, std::int64_t>> all;
    for (std::size_t j = 0; j < kRows; ++j) {
      const double* const query = &queries[i * kDimensions];
      all.emplace_back(-std::inner_product(query, query + kDimensions, &input[j * kDimensions], 0.0), j);
    }
    std::ranges::sort(all);
    for (int place = 0; place < 3; ++place) expected.push_back(all[place].second);
  }
  const PointOptions options{.k = 3, .metric = Metric::dot, .queries = rows_of(queries, kDimensions)};
  CHECK(values_of(knn(context, library, options).j) == expected);
}

TEST_CASE("calls in a box, on the sky and with a weight", "[mpi]") {
  const Context context = api_tests::all_ranks();
  const auto line = rows_of(Numbers{0, 4.5, 9}, 1);
  CHECK(values_of(matrix(context, line, {.box = {10}}).distance) == Numbers{4.5, 1, 4.5});
  CHECK(values_of(matrix(context, rows_of(Numbers{0, 0, 180, 0, 7, 90}, 2), {.sky = true}).distance) ==
        Numbers{180, 90, 90});

  Weight weight{"a = w*q_i*q_j; b = r; [a, b]", {{"w", 2}}, {{"q", Numbers{1, 2, 3}}}};
  const WeightedCounts bins = histogram(context, line, {.edges = {0, 2, 5}, .box = {10}}, weight);
  CHECK(values_of(bins.count) == Integers{1, 2});
  CHECK(values_of(bins.values) == Numbers{6, 16, 1, 9});
  CHECK(bins.names == std::vector<std::string>{"a", "b"});
  weight.query_columns = {{"q", Numbers{5}}};
  CHECK(values_of(histogram(context, line, {.queries = rows_of(Numbers{4}, 1), .edges = {0, 4}}, weight).values) ==
        Numbers{30, 4.5});
  weight.columns = {{"q", Numbers{1}}};
  CHECK(says(error_of([&] { histogram(context, line, {.edges = {0, 4}}, weight); }), "3 rows in x, but 1 rows in q"));
}

TEST_CASE("calls on points refuse what does not fit") {
  const Context context;
  const auto points = rows_of(Numbers{0, 0, 3, 4}, 2);
  CHECK(says(error_of([&] { knn(context, rows_of(Numbers{0, 1, NAN}, 1), {}); }), "row 2"));
  CHECK(says(error_of([&] { knn(context, points, {.metric = Metric::hamming}); }), "not a metric of points"));
  CHECK(says(error_of([&] { prepare(context, points, Metric::formula); }), "there is none"));
  CHECK(says(error_of([&] { knn(context, points, {.queries = rows_of(Numbers{1}, 1)}); }), "1 dimension"));
  CHECK(says(error_of([&] { within(context, points, {}); }), "is required"));
  CHECK(says(error_of([&] { histogram(context, points, {}); }), "edges"));
  CHECK(says(error_of([&] { matrix(context, points, {.max_distance = 1}); }), "no limit"));
  CHECK(says(error_of([&] { clusters(context, points, {.max_distance = 1, .queries = points}); }), "no queries"));
}

}  // namespace point_call_tests
