// The filter's bound, and what it assumes of each matrix unit.
#include <cmath>
#include <random>

#include "cloud.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/kernels/points/packing.hpp"
#include "support/catch.hpp"
#include "units.hpp"

namespace point_tests {
namespace {

// The unit's products of these rows, unscaled and uncentred, with the first of them.
std::vector<float> products_with_first(const points::FilterLoops& unit, const std::vector<double>& numbers,
                                       int dimensions) {
  const Device device;
  const Array values = device.upload("test", Array(numbers));
  const points::Side side{values.size() / dimensions, Type::f64, values.data()};
  const points::Pairs pairs{side, side, dimensions, Metric::dot};
  const points::OwnedFrame frame{device.upload("test", Array(std::vector<double>(dimensions))), 1};
  const points::PackedSide rows = pack_side(device, unit, pairs, side, frame, false);
  const points::PackedSide columns = pack_side(device, unit, pairs, side, frame, true);
  const Array reach = device.upload("test", Array(std::vector<float>(rows.low.size(), -HUGE_VALF)));
  const auto entries = device.allocate<points::Survivor>("test", side.rows);
  const auto counters = device.zeros<std::uint32_t>("test", 2 + unit.segments(device));
  const auto scratch = device.allocate<std::uint8_t>("test", unit.segments(device) * unit.scratch_bytes);
  unit.filter(device, {.rows = {rows.rows.data(), rows.low.data(), reach.data_if<float>()},
                       .columns = {columns.rows.data(), columns.low.data(), nullptr},
                       .dimensions = dimensions,
                       .blocks = points::Blocks(Patch{0, 1, 0, side.rows}),
                       .most_share = 1,
                       .survivors = {entries.data(), counters.data() + 2, 1, side.rows},
                       .totals = reinterpret_cast<points::FilterTotals*>(counters.data()),
                       .scratch = scratch.data()});
  std::vector<points::Survivor> found(side.rows);
  device.copy(found.data(), Place::host, entries.data(), Place::device, side.rows);
  REQUIRE(device.download(counters.array()).as<std::uint32_t>()[2] == side.rows);
  std::vector<float> products(side.rows);
  for (const points::Survivor& survivor : found) products.at(survivor.column) = survivor.product;
  return products;
}

#ifdef KOKKOS_ENABLE_CUDA
// These rows are halves already, so all of the error is the accumulation's. Where one large product comes first and the
// rest are just too small to survive beside it, a unit that cuts bits off loses the most.
TEST_CASE("tensor cores add as accurately as the bound assumes") {
  std::mt19937 random(1);
  for (const points::Loops* const loops : all_filters()) {
    double worst = 0;
    for (const int dimensions : {2, 16, 64, 200, 4096, 65536}) {
      constexpr int kRows = 64;
      std::vector<double> numbers;
      for (int row = 0; row < kRows; ++row) {
        for (int k = 0; k < dimensions; ++k) {
          const double mantissa = 1 + static_cast<double>(random() % 1024) / 1024;
          const double small = row == 0 ? 1 : std::ldexp(2047.0 / 1024, row / 2 - 10) * (row % 2 == 0 ? 1 : -1);
          numbers.push_back(k == 0 && row < 40 ? 16384
                            : row < 40         ? small
                                               : mantissa * (row % 2 == 0 || k % 2 == 0 ? 1 : -1));
        }
      }
      const std::vector<float> products = products_with_first(*loops->filter, numbers, dimensions);
      for (int row = 0; row < kRows; ++row) {
        double exact = 0, sizes = 0;
        for (int k = 0; k < dimensions; ++k) {
          exact += numbers[k] * numbers[row * dimensions + k];
          sizes += std::abs(numbers[k] * numbers[row * dimensions + k]);
        }
        worst = std::max(worst,
                         std::abs(products[row] - exact) / (sizes * loops->filter->rounding(dimensions).accumulation));
      }
    }
    WARN(loops->filter->name << ": the worst error is " << worst << " of what the bound allows");
    CHECK(worst > 0);
    CHECK(worst <= 1);
  }
}
#endif

// Equal elements give the largest product that a row's length allows.
TEST_CASE("no unit's sums overflow in the most dimensions") {
  constexpr int kDimensions = kMostPointDimensions;
  std::vector<double> numbers(2 * kDimensions, 127);
  std::fill(numbers.begin() + kDimensions, numbers.end(), -127);
  for (const points::Loops* const loops : all_filters()) {
    const std::vector<float> products = products_with_first(*loops->filter, numbers, kDimensions);
    CHECK(products[0] == Approx(127.0 * 127 * kDimensions).epsilon(0.02));
    CHECK(products[1] == Approx(-127.0 * 127 * kDimensions).epsilon(0.02));
  }
}

TEST_CASE("rows with one large dimension go to a finer unit, where there is one") {
  for (const points::Loops* const loops : all_filters()) {
    for (const double factor : {1, 100}) {
      Comparison comparison = Cloud({Metric::euclidean, Spread::random, Type::f64, 100, 300}).comparison();
      for (int row = 0; row < 300; ++row) comparison.input.points().values.as<double>()[100 * row] *= factor;
      const auto knn = [&] { return make_knn_job({}, comparison, 4); };
      comparison.point_loops = &points::portable_loops();
      const Columns expected = run_whole(knn);
      comparison.point_loops = loops;
      const std::unique_ptr<Job> job = knn();
      job->load();
      const points::FilterLoops* const finer = factor > 1 ? loops->filter->finer : nullptr;
      CHECK(job->plan().kernel == (finer != nullptr ? finer : loops->filter)->name);
      CHECK(difference(run_whole(knn), expected) == "");
    }
  }
}

const points::FilterLoops* honest_unit = nullptr;

struct NarrowBounds {
  float* low;
  float* high;

  KOKKOS_FUNCTION void operator()(std::int64_t place) const {
    const float by = 0.49F * (high[place] - low[place]);
    low[place] += by;
    high[place] -= by;
  }
};

void pack_with_narrow_bounds(const Device& device, const points::PackPass& pass) {
  honest_unit->pack(device, pass);
  device.for_each("test", pass.side.rows, NarrowBounds{pass.bounds.low, pass.bounds.high});
}

TEST_CASE("with a bound that is too small, the searches go wrong") {
  for (const Metric metric : {Metric::euclidean, Metric::cosine, Metric::dot}) {
    const Cloud cloud({metric, Spread::clumped, Type::f32, 8, 400});
    const Columns expected = cloud.knn(25, {}, false);
    Comparison comparison = cloud.comparison();
    const auto knn = [&] { return make_knn_job({}, comparison, 25); };
    for (const points::Loops* const loops : all_filters()) {
      INFO(cloud.name() << "; " << loops->filter->name);
      honest_unit = loops->filter;
      points::FilterLoops unit = *honest_unit;
      const points::Loops changed{"changed", loops->direct, &unit};
      comparison.point_loops = &changed;
      CHECK(difference(run_whole(knn), expected) == "");
      unit.pack = pack_with_narrow_bounds;
      CHECK(difference(run_whole(knn), expected) != "");
    }
  }
}

}  // namespace
}  // namespace point_tests
