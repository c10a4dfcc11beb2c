// everypair::eval and the job that streams it, against a plain loop.
#include <random>

#include "everypair/kernels/math/functions.hpp"
#include "row_fixtures.hpp"

namespace row_tests {
namespace {

// A value and its gradient, in operations that every processor rounds alike.
template <class Number>
struct Ratio {
  using Real = Number;
  static constexpr int kInputs = 2;
  static constexpr int kOutputs = 3;
  Real scale;

  template <class Lane>
  KOKKOS_INLINE_FUNCTION void operator()(const Lane* in, Lane* out) const {
    out[0] = scale * in[0] / in[1];
    out[1] = scale / in[1];
    out[2] = -out[0] / in[1];
  }
};

// Column by column. Some of the second are 0.
template <class Real>
std::vector<std::vector<Real>> make_points(std::int64_t rows) {
  std::mt19937 random(7);
  std::vector<std::vector<Real>> columns(2);
  for (std::int64_t row = 0; row < rows; ++row) {
    columns[0].push_back(static_cast<Real>(1 + random() % 1000) / 7);
    columns[1].push_back(static_cast<Real>(random() % 300));
  }
  return columns;
}

template <class Real>
std::vector<std::vector<Real>> plain_ratios(const std::vector<std::vector<Real>>& points) {
  std::vector<std::vector<Real>> values(3);
  for (std::size_t row = 0; row < points[0].size(); ++row) {
    values[0].push_back(3 * points[0][row] / points[1][row]);
    values[1].push_back(3 / points[1][row]);
    values[2].push_back(-values[0].back() / points[1][row]);
  }
  return values;
}

template <class Real, class Layout>
void compare_with_loop() {
  for (const std::int64_t rows : {0, 1, 5, 511, 512, 513, 10'007}) {
    CAPTURE(rows);
    const auto columns = make_points<Real>(rows);
    const Kokkos::View<Real**, Layout, MemorySpace> points("points", rows, 2);
    const auto on_host = Kokkos::create_mirror_view(points);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (int k = 0; k < 2; ++k) on_host(row, k) = columns[k][row];
    }
    Kokkos::deep_copy(points, on_host);

    const auto result = eval(all_ranks(), points, Ratio<Real>{3});
    REQUIRE(result.values.extent_int(0) == rows);
    const auto values = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), result.values);
    const auto expected = plain_ratios(columns);
    for (int k = 0; k < 3; ++k) {
      REQUIRE(std::equal(expected[k].begin(), expected[k].end(), values.data() + k * values.stride(1)));
    }
    REQUIRE(result.not_finite == 3 * std::count(columns[1].begin(), columns[1].end(), 0));
  }
}

struct CollectingSink final : Sink {
  void write(const Block& block) override {
    for (std::size_t k = 0; k < columns.size(); ++k) {
      const auto values = as_vector<double>(block.columns.at(k));
      std::copy(values.begin(), values.end(), columns[k].begin() + block.first);
    }
  }

  std::vector<std::vector<double>> columns;
};

}  // namespace

TEST_CASE("eval agrees with a plain loop", "[mpi]") {
  compare_with_loop<float, Kokkos::LayoutLeft>();
  compare_with_loop<double, Kokkos::LayoutRight>();
}

TEST_CASE("eval refuses points of another width") {
  CHECK_THROWS_AS(eval({}, Kokkos::View<float**, Kokkos::LayoutLeft, MemorySpace>("points", 4, 3), Ratio<float>{1}),
                  Error);
}

TEST_CASE("a result that no memory holds is an Error") {
  const Column<float> first = as_view(std::vector<float>{1, 2});
  const Kokkos::View<float**, Kokkos::LayoutLeft, MemorySpace> never_read(first.data(), std::size_t{1} << 50, 2);
  CHECK_THROWS_AS(eval({}, never_read, Ratio<float>{1}), Error);
}

#if EVERYPAIR_HAS_LANES
TEST_CASE("a lack of memory on one of the threads is an Error") {
  const auto scorer = [](std::int64_t candidate, double /*threshold*/) {
    if (candidate == 70'000) throw std::bad_alloc();
    return static_cast<double>(candidate);
  };
  CHECK_THROWS_MATCHES(top({}, 100'000, scorer, {.k = 1}), Error, Catch::Matchers::Message("out of memory"));
}
#endif

TEST_CASE("eval streams the same from every kernel, with its input held or read in windows") {
  const std::int64_t rows = 1'100'003;
  const auto points = make_points<double>(rows);
  auto expected = plain_ratios(points);
  expected.push_back(points[0]);
  const auto infinite = 3 * std::count(points[1].begin(), points[1].end(), 0);
  const Ratio<double> ratio{3};

  for (const RowKernel& kernel : {best_eval_kernel<Ratio<double>>(), portable_eval_kernel<Ratio<double>>()}) {
    for (const std::int64_t hold : {0, 1 << 30}) {
      StoredRows source({Array(points[0]), Array(points[1])});
      const auto job =
          make_eval_job({}, {kernel, &ratio, rows, {}, 1, {}, &source, hold, {{"a", 0}}}, {"f", "d_a", "d_b"});
      CollectingSink sink;
      sink.columns.assign(4, std::vector<double>(rows));
      job->load();
      job->run({3, job->plan().tiles}, &sink);
      job->run({0, 3}, &sink);
      CHECK((sink.columns == expected));
      CHECK(source.longest_read < rows);
      CHECK(job->fold().result().warnings.at(0).starts_with(std::to_string(infinite) + ' '));
    }
  }
}

}  // namespace row_tests
