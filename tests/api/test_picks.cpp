// Trees, picks, leaders and slots, on inputs small enough to work out by hand.
#include <cmath>

#include "views.hpp"

namespace pick_call_tests {
namespace {

using namespace everypair;
using api_tests::error_of;
using api_tests::Numbers;
using api_tests::rows_of;
using api_tests::says;
using api_tests::values_of;
using Integers = std::vector<std::int64_t>;
using Distances = std::vector<std::int32_t>;

}  // namespace

TEST_CASE("a tree, picks and leaders of five numbers", "[mpi]") {
  const Context context = api_tests::all_ranks();
  const Points points = rows_of(Numbers{0, 0, 10, 10, 4}, 1);

  const PointPairs edges = tree(context, points);
  CHECK(values_of(edges.i) == Integers{0, 2, 0, 2});
  CHECK(values_of(edges.j) == Integers{1, 3, 4, 4});
  CHECK(values_of(edges.distance) == Numbers{0, 0, 4, 6});

  const Picks picks = pick(context, points, {.k = 9});
  CHECK(values_of(picks.i) == Integers{0, 2, 4, 1, 3});
  CHECK(values_of(picks.distance) == Numbers{INFINITY, 10, 4, 0, 0});
  CHECK(values_of(pick(context, points, {.k = 2, .have = rows_of(Numbers{1}, 1)}).i) == Integers{2, 4});
  CHECK(says(error_of([&] { pick(context, points, {.first = 5}); }), "rows are 0 to 4"));

  const PointOptions leader{.max_distance = 4, .method = ClusterOptions::Method::leader, .prefer = {0, 0, 0, 1, 2}};
  CHECK(values_of(clusters(context, points, leader).cluster) == Integers{4, 4, 3, 3, 4});
}

TEST_CASE("slots take the calls on bit vectors", "[mpi]") {
  const Context context = api_tests::all_ranks();
  const BitVectors rows = pack_slots(context, rows_of(std::vector<std::uint8_t>{1, 7, 0, 1, 7, 3, 2, 8, 4}, 3));
  const BitVectors query = pack_slots(context, rows_of(std::vector<std::uint64_t>{2, 263, 4}, 3));

  CHECK(values_of(matrix(context, rows, {.metric = Metric::alleles}).distance) == Distances{0, 2, 3});
  CHECK(values_of(matrix(context, rows, {.metric = Metric::minmax}).similarity) == Numbers{8. / 11, 8. / 14, 11. / 14});
  CHECK(values_of(matrix(context, rows, {.metric = Metric::minhash, .queries = query}).similarity) ==
        Numbers{0, 0, 2. / 3});
  CHECK(values_of(pick(context, rows, {.k = 2, .metric = Metric::minhash}).similarity) == Numbers{-INFINITY, 0});

  const Pairs edges = tree(context, prepare(context, rows, Metric::alleles), {.metric = Metric::alleles});
  CHECK(values_of(edges.distance) == Distances{0, 2});
  CHECK(values_of(count_sites(context, rows, edges).count) == Integers{2, 2});
  CHECK(says(error_of([&] { count_sites(context, query, edges); }), "does not exist"));
  CHECK(says(error_of([&] { matrix(context, rows); }), "hamming is not a metric of slots"));
}

}  // namespace pick_call_tests
