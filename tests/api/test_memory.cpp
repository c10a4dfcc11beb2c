// A bound on a call's memory, and results for a rank's own rows.
#include <cmath>
#include <numeric>

#include "api/views.hpp"

namespace memory_tests {
namespace {

using namespace everypair;
using api_tests::error_of;
using api_tests::says;
using api_tests::values_of;

constexpr std::size_t kRows = 2500;

Points random_points(std::size_t dimensions) {
  using View = Kokkos::View<double**, Kokkos::LayoutRight, MemorySpace>;
  return api_tests::filled_view<View>(api_tests::uniform(kRows * dimensions, 0, 1, 7), kRows, dimensions);
}

}  // namespace

TEST_CASE("a search in the least memory gives the same result, and other calls say what they need", "[mpi]") {
  using Halves = Kokkos::View<std::uint16_t**, Kokkos::LayoutRight, MemorySpace>;
  std::vector<std::uint16_t> halves(kRows * 2048);
  for (std::size_t row = 0; row < kRows; ++row) halves[row * 2048 + row % 7] = 0x3C00 + row * row % 1000;
  const Points wide = Points::of_halves(api_tests::filled_view<Halves>(halves, kRows, 2048));

  Context context = api_tests::all_ranks();
  context.memory = 1024;
  const auto needed = [](const Error& error) {
    REQUIRE(says(error, "iB of memory a rank, and `memory` is 1 KiB"));
    const char* const size = error.what() + std::string_view("the job needs ").size();
    return std::stod(size) * (std::string_view(size).find("GiB") < 6 ? 0x1p30 : 0x1p20);
  };
  const double least = needed(error_of([&] { knn(context, wide, {.k = 3, .self = true}); }));
  CHECK(needed(error_of([&] { matrix(context, wide); })) > 0.5 * kRows * (kRows - 1) * sizeof(double));
  context.memory = std::llround(least);
  const PointNeighbours bounded = knn(context, wide, {.k = 3, .self = true});
  const PointNeighbours whole = knn({}, wide, {.k = 3, .self = true});
  CHECK(values_of(bounded.j) == values_of(whole.j));
  CHECK(values_of(bounded.distance) == values_of(whole.distance));
}

TEST_CASE("the ranks' own rows make up the result", "[mpi]") {
  const Points points = random_points(3);
  Context context = api_tests::all_ranks();
  context.own_rows = true;
  const auto ranks = detail::make_ranks(test_communicator());
  const auto check_own = [&](const std::vector<std::int64_t>& own, const std::vector<std::int64_t>& whole) {
    const std::vector<std::size_t> sizes = ranks->gather(own.size());
    REQUIRE(std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}) == whole.size());
    const std::size_t before = std::accumulate(sizes.begin(), sizes.begin() + ranks->rank(), std::size_t{0});
    const auto first = whole.begin() + static_cast<std::ptrdiff_t>(before);
    CHECK(own == std::vector(first, first + std::ssize(own)));
  };
  const PointOptions options{.k = 9, .max_distance = 0.1, .self = true};
  const PointNeighbours own = knn(context, points, options);
  CHECK(own.j.extent(0) <= kRows / ranks->size() + 1);
  check_own(values_of(own.j), values_of(knn({}, points, options).j));
  check_own(values_of(count_within(context, points, options).count),
            values_of(count_within({}, points, options).count));
  CHECK(says(error_of([&] { closest(context, points, {}); }), "`own_rows` is for `knn`"));
}

}  // namespace memory_tests
