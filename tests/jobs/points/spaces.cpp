// The trees in boxes, skewed cells and on the sky, against the portable loop over every pair.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

#include "everypair/jobs/context.hpp"
#include "everypair/kernels/merge/exact_sum.hpp"
#include "everypair/kernels/points/loops.hpp"
#include "support/catch.hpp"
#include "support/search_driver.hpp"

namespace point_tests {
namespace {

using everypair::Metric;
using namespace everypair::detail;
using namespace search_tests;

enum class Pattern : std::uint8_t { uniform, clumped, collinear, coincident, lattice, far_outside };

struct Setting {
  const char* name;
  int dimensions;
  PeriodicBox box;  // else the sky
  double limit;
  Metric metric = Metric::euclidean;
};

// About ten wide, or all over the sky.
PointSet draw(Pattern pattern, const Setting& setting, int rows) {
  std::mt19937_64 random(rows + static_cast<int>(pattern));
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<double> values;
  for (int row = 0; row < rows; ++row) {
    const double along = uniform(random);
    for (int k = 0; k < setting.dimensions; ++k) {
      const double size = setting.box.is_given() ? 10 : k == 0 ? 360 : 90;
      const double centre = std::sin(row % 7 * (k + 1.0));
      double x = uniform(random);
      if (pattern == Pattern::clumped) x = centre * 0.9 + x * std::pow(10, -1 - row % 3);
      if (pattern == Pattern::collinear) x = along / (k + 1);
      if (pattern == Pattern::coincident && row % 4 != 0) x = centre;
      x *= size;
      if (pattern == Pattern::lattice) x = std::round(x / size * 10) * size / 10;
      if (pattern == Pattern::far_outside && size != 90) x *= std::pow(10, row % 5 * 4);
      values.push_back(x);
    }
  }
  return {rows, setting.dimensions, Array(std::move(values))};
}

template <class Make>
void check_engines(Comparison comparison, const Make& make) {
  const points::Loops direct{"direct", points::tuned_loops().direct};
  const MakeJob make_job = [&] { return make(comparison); };
  comparison.point_loops = &points::portable_loops();
  const Columns expected = run_whole(make_job);
  comparison.point_loops = &direct;
  CHECK(difference(run_whole(make_job), expected) == "");
  comparison.point_loops = nullptr;
  CHECK(difference(run_scattered(make_job), expected) == "");
  comparison.portable = true;
  CHECK(difference(run_whole(make_job), expected) == "");
}

TEST_CASE("in every space, the trees give what every pair does") {
  const std::vector<Setting> settings{
      {"cube", 3, {{10}, 3}, 2},
      {"slab, half of it", 2, {{2, HUGE_VAL}, 2}, 1, Metric::manhattan},
      {"ring", 1, {{7.3}, 1}, 0.2, Metric::chebyshev},
      {"triclinic", 3, {{10, 0, 0, 3, 9, 0, -4, 2, 8}, 3}, 2},
      {"thin and sheared", 3, {{10, 0, 0, 29, 1, 0, 0.3, 0.1, 30}, 3}, 0.15},
      {"skewed sheet", 3, PeriodicBox(std::vector<PeriodicBox::Vector>{{6, 1, 1}, {3, 5, 0}}), 2},
      {"sky", 2, {}, 18},
  };
  const int step = std::getenv("EVERYPAIR_TEST_FEWER") != nullptr ? 5 : 1;
  for (int n = 0; n < 6 * std::ssize(settings); n += step) {
    const Setting& setting = settings[n / 6];
    const auto pattern = static_cast<Pattern>(n % 6);
    INFO(setting.name << ", pattern " << n % 6);
    const bool has_queries = n % 5 == 3;
    Comparison all{.input = draw(pattern, setting, 515 + n), .metric = setting.metric, .box = setting.box};
    all.sky = !setting.box.is_given();
    if (has_queries) all.queries = draw(pattern, setting, 131);
    Comparison near = all;
    near.max_distance = setting.limit;
    const double far = all.sky ? 170 : std::min(setting.box.least_width() / 2, 5.0);
    std::vector<double> edges;
    for (int bins = n % 2 == 0 ? 4 : 50, edge = n % 3; edge <= bins; ++edge) edges.push_back(far * edge / bins);

    check_engines(n % 4 == 1 ? near : all,
                  [&](const auto& pairs) { return make_knn_job({}, pairs, n % 13 == 5 ? 130 : n % 3 * 15 + 1); });
    check_engines(all, [&](const auto& pairs) { return make_histogram_job({}, pairs, edges); });
    if (n % 2 == 0) check_engines(near, [](const auto& pairs) { return make_within_job({}, pairs, 1 << 30); });
    if (n % 4 == 1) check_engines(all, [](const auto& pairs) { return make_closest_job({}, pairs, 40); });
    if (n % 4 == 3) check_engines(near, [](const auto& pairs) { return make_count_job({}, pairs); });
    if (n % 3 == 1 && !has_queries)
      check_engines(near, [](const auto& pairs) { return make_components_job({}, pairs); });
  }
}

TEST_CASE("an exact sum loses nothing, and rounds once") {
  const auto sum_of = [](std::initializer_list<double> terms) {
    ExactSum sum{};
    for (const double term : terms) sum.add(term, [](std::uint64_t& digit, std::uint64_t amount) { digit += amount; });
    sum.merge({});
    return sum.value();
  };
  CHECK(sum_of({}) == 0);
  CHECK(sum_of({1e308, 1e308, 5e-324, -1e308, -1e308}) == 5e-324);
  CHECK(sum_of({0.1, -1e300, -0.3, 1e300}) == 0.1 - 0.3);
  CHECK(sum_of({1, 0x1p-53}) == 1);
  CHECK(sum_of({-1, -0x1p-53, -0x1p-900}) == -1 - 0x1p-52);
  CHECK(std::isinf(sum_of({1e308, 1e308})));
  for (double term = -0x1.fffffffffffffp1023; term < 0; term /= 2.1) REQUIRE(sum_of({term}) == term);
}

}  // namespace
}  // namespace point_tests
