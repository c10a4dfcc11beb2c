// The plan by weight: what it leaves holds every pair that can pass once, and is far less than all.
#include <random>

#include "everypair/plan/tile_list.hpp"
#include "everypair/plan/weight_order.hpp"
#include "support/catch.hpp"

namespace bit_tests {

using namespace everypair::detail;

TEST_CASE("listed tiles hold once each pair whose weights can reach the limit") {
  constexpr std::int64_t kRows = 20000;
  std::mt19937 random(5);
  std::vector<std::uint32_t> weights(kRows);
  for (std::uint32_t& weight : weights) weight = random() % 60 + random() % 60;
  const WeightOrder order = order_by_weight(weights, 0, kRows);
  const TileList tiles(stripes_that_may_pass(order, order, WeightBound({1, 1}, 0.75), {0, kRows, 0, kRows, true}));

  std::vector<Patch> patches;
  for (std::int64_t first = 0; first < tiles.count(); first += 3) {
    REQUIRE(tiles.work_before(first + 1) > tiles.work_before(first));
    for (const Patch& patch : tiles.patches_of({first, std::min(first + 3, tiles.count())})) patches.push_back(patch);
  }
  for (std::int64_t i = 0; i < kRows; i += 97) {
    std::vector<int> met(kRows);
    for (const Patch& patch : patches) {
      if (i < patch.first_row || i >= patch.end_row) continue;
      for (std::int64_t j = patch.first_column_of(i); j < patch.end_column; ++j) ++met[j];
    }
    std::int64_t wrong = 0;
    for (std::int64_t j = 0; j < kRows; ++j) {
      const bool can_pass = j > i && 4 * weights[order.numbers[i]] >= 3 * weights[order.numbers[j]];
      wrong += met[j] > (j > i ? 1 : 0) || (can_pass && met[j] == 0) ? 1 : 0;
    }
    REQUIRE(wrong == 0);
  }
  CHECK(tiles.work_before(tiles.count()) < 0.5 * kRows * kRows / 2);
}

}  // namespace bit_tests
