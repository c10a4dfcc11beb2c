// everypair::top against a stable sort.
#include <limits>
#include <random>

#include "everypair/jobs/grid.hpp"
#include "everypair/kernels/math/functions.hpp"
#include "row_fixtures.hpp"

namespace row_tests {
namespace {

enum class Scores : std::uint8_t { random, ascending, descending, equal, few_values, special, infinite, nan, clump };
constexpr int kKindsOfScores = 9;

template <class Real>
std::vector<Real> make_scores(Scores kind, std::int64_t count, std::mt19937& random) {
  const Real infinity = std::numeric_limits<Real>::infinity();
  const Real nan = std::numeric_limits<Real>::quiet_NaN();
  const Real special[] = {infinity, -infinity, nan, 0, -Real{0}, std::numeric_limits<Real>::denorm_min(), 1, -1};
  std::vector<Real> scores(count);
  for (std::int64_t row = 0; row < count; ++row) {
    const auto noise = static_cast<Real>(static_cast<double>(random()) / 0x1p31 - 1);
    switch (kind) {
      case Scores::random: scores[row] = noise; break;
      case Scores::ascending: scores[row] = static_cast<Real>(row) / static_cast<Real>(count); break;
      case Scores::descending: scores[row] = -static_cast<Real>(row) / static_cast<Real>(count); break;
      case Scores::equal: scores[row] = random() % 2 == 0 ? 0 : -Real{0}; break;
      case Scores::few_values: scores[row] = std::round(4 * noise) / 4; break;
      case Scores::special: scores[row] = special[random() % std::size(special)]; break;
      case Scores::infinite: scores[row] = count % 2 == 0 ? infinity : -infinity; break;
      case Scores::nan: scores[row] = nan; break;
      case Scores::clump: scores[row] = row / 700 == count / 1000 ? 1000 * noise : noise; break;
    }
  }
  return scores;
}

template <class Real>
void expect_top(const std::vector<Real>& scores, const TopOptions& options, const std::vector<std::int64_t>& rows,
                const std::vector<Real>& found, std::int64_t nans) {
  const std::vector<std::int64_t> expected = sorted_top(scores, options);
  REQUIRE((rows == expected));
  std::vector<Real> expected_scores(expected.size());
  for (std::size_t n = 0; n < expected.size(); ++n) expected_scores[n] = scores[expected[n]];
  REQUIRE(checksum(Array(found)) == checksum(Array(expected_scores)));
  REQUIRE(nans == std::count_if(scores.begin(), scores.end(), [](Real score) { return std::isnan(score); }));
}

template <class Real>
void expect_top(const std::vector<Real>& scores, const TopOptions& options, const TopResult<Real>& best) {
  expect_top(scores, options, as_vector(best.rows), as_vector(best.scores), best.nans);
}

TopOptions random_top_options(std::int64_t count, std::mt19937& random) {
  const std::int64_t ks[] = {1, 2, 100, 5000, count / 2 + 1, count + 1, std::numeric_limits<std::int64_t>::max()};
  const double limits[] = {0, 0.25, -0.7, 0.99, HUGE_VAL, -HUGE_VAL};
  TopOptions options{.k = ks[random() % std::size(ks)], .smallest = random() % 2 == 0};
  if (random() % 4 == 0) options.threshold = limits[random() % std::size(limits)];
  if (random() % 4 == 0) options.keep_better_than = limits[random() % std::size(limits)];
  return options;
}

template <class Number>
struct FirstInput {
  using Real = Number;
  static constexpr int kInputs = 1;
  static constexpr int kOutputs = 1;

  template <class Lane>
  KOKKOS_INLINE_FUNCTION void operator()(const Lane* in, Lane* out) const {
    out[0] = in[0];
  }
};

template <class Real>
void compare_with_sort() {
  std::mt19937 random(sizeof(Real));
  for (const std::int64_t count : {0, 1, 7, 511, 512, 513, 4097, 16'384, 40'001}) {
    for (int trial = 0; trial < 4 * kKindsOfScores; ++trial) {
      const auto scores = make_scores<Real>(static_cast<Scores>(trial % kKindsOfScores), count, random);
      const TopOptions options = random_top_options(count, random);
      CAPTURE(count, trial, options.k);
      const Column<Real> view = as_view(scores);
      expect_top(scores, options, top(all_ranks(), view, options));

      const FirstInput<Real> functor;
      const RowWork portable{portable_top_kernel<FirstInput<Real>>(), &functor, count, {view.data()}};
      expect_top(scores, options, top_as_views<Real>(all_ranks(), portable, options));
    }
  }
}

// Gives up whenever it may, with the least that the contract asks.
struct Cascade {
  Column<float> scores;
  Kokkos::View<int, MemorySpace> finished;
  float sign;

  KOKKOS_INLINE_FUNCTION float operator()(std::int64_t row, float threshold) const {
    if (sign * scores(row) < sign * threshold) return threshold - sign / 1024;
    Kokkos::atomic_add(&finished(), 1);
    return scores(row);
  }
};

// Peaks at one row, which may be past 2^32.
struct Peak {
  std::int64_t at;

  KOKKOS_INLINE_FUNCTION double operator()(std::int64_t row, double /*threshold*/) const {
    return static_cast<double>(row < at ? row - at : at - row);
  }
};

// Ascends with the row, and puts every row of the sample above the rest.
struct SampleFirst {
  StripSample sample;

  KOKKOS_INLINE_FUNCTION double operator()(std::int64_t row, double /*threshold*/) const {
    const bool sampled = sample.offset(row / (sample.sparseness * kStripRows)) == row - row % kStripRows;
    return static_cast<double>(sampled ? row + sample.rows : row);
  }
};

struct Bowl {
  using Real = double;
  static constexpr int kInputs = 3;
  static constexpr int kOutputs = 1;
  Real centre;

  template <class Lane>
  KOKKOS_INLINE_FUNCTION void operator()(const Lane* in, Lane* out) const {
    out[0] = math::abs(in[0] - centre) + 2 * math::abs(in[1] - centre) + 3 * math::abs(in[2] - centre);
  }
};

Result result_of_tiles(Job& job, const std::vector<Tiles>& batches) {
  job.load();
  for (const Tiles batch : batches) job.run(batch, nullptr);
  job.fold().finish();
  return job.fold().result();
}

}  // namespace

TEST_CASE("top agrees with a stable sort", "[mpi]") {
  compare_with_sort<float>();
  compare_with_sort<double>();
}

TEST_CASE("top agrees with a stable sort after several samples, and where candidates overflow") {
  std::mt19937 random(3);
  for (int kind = 0; kind < kKindsOfScores; ++kind) {
    CAPTURE(kind);
    const auto scores = make_scores<float>(static_cast<Scores>(kind), 600'001, random);
    const Column<float> view = as_view(scores);
    for (const TopOptions& options :
         {TopOptions{.k = 100}, TopOptions{.k = 1024}, TopOptions{.k = 3, .keep_better_than = -0.5},
          TopOptions{.k = 140'000, .smallest = true}}) {
      expect_top(scores, options, top({}, view, options));
    }
  }
}

TEST_CASE("top is right where its sample holds all the good scores") {
  std::mt19937 random(8);
  auto scores = make_scores<double>(Scores::random, 200'000, random);
  const StripSample sample{0, std::ssize(scores), 64};
  for (std::int64_t strip = 0; strip + 1 < sample.strips(); ++strip) {
    for (int n = 0; n < kStripRows; ++n) scores[sample.offset(strip) + n] += 10;
  }
  scores[77] = std::nan("");
  for (const std::int64_t k : {1000, 3000, 50'000}) expect_top(scores, {.k = k}, top({}, as_view(scores), {.k = k}));
}

TEST_CASE("top is right where a sample has more candidates than there is room for") {
  const StripSample sample{0, 640 * 64 * kStripRows, 64};
  const std::int64_t k = 5000;
  std::vector<std::int64_t> expected;
  for (std::int64_t n = sample.strips() * kStripRows - 1; std::ssize(expected) < k; --n) {
    expected.push_back(sample.offset(n / kStripRows) + n % kStripRows);
  }
  CHECK((as_vector(top({}, sample.rows, SampleFirst{sample}, {.k = k}).rows) == expected));
}

TEST_CASE("top reads a column of a wider View") {
  const Kokkos::View<double**, Kokkos::LayoutRight, MemorySpace> table("table", 1500, 3);
  std::vector<double> cells(table.size());
  for (std::size_t n = 0; n < cells.size(); ++n) cells[n] = static_cast<double>(n * 7919 % 4507);
  Kokkos::deep_copy(Column<double>(table.data(), table.size()), as_view(cells));
  std::vector<double> column(1500);
  for (std::size_t row = 0; row < column.size(); ++row) column[row] = cells[3 * row + 1];
  expect_top(column, {.k = 40}, top({}, Kokkos::subview(table, Kokkos::ALL, 1), {.k = 40}));
}

TEST_CASE("a scorer that gives up changes nothing, and gives up on nearly all", "[mpi]") {
  std::mt19937 random(4);
  for (const Scores kind : {Scores::random, Scores::ascending, Scores::few_values}) {
    for (const bool smallest : {false, true}) {
      const auto scores = make_scores<float>(kind, 1'000'000, random);
      const Cascade cascade{as_view(scores), Kokkos::View<int, MemorySpace>("finished"), smallest ? -1.0F : 1.0F};
      const TopOptions options{.k = 50, .smallest = smallest};
      expect_top(scores, options, top(all_ranks(), std::ssize(scores), cascade, options));
      int finished = 0;
      Kokkos::deep_copy(finished, cascade.finished);
      if (kind == Scores::random) CHECK(finished < 30'000);
    }
  }
}

TEST_CASE("top numbers candidates up to 2^63") {
  const std::int64_t rows = std::numeric_limits<std::int64_t>::max();
  const Peak peak{rows - 2};
  for (const RowKernel& kernel : {best_scorer_kernel<double, Peak>(), portable_scorer_kernel<double, Peak>()}) {
    const auto job = make_top_job({}, {kernel, &peak, rows}, {.k = 4});
    const std::int64_t tiles = job->plan().tiles;
    const Result result = result_of_tiles(*job, {{tiles - 9, tiles}, {0, 2}});
    CHECK(as_vector<std::int64_t>(result.columns[0]) == std::vector{rows - 2, rows - 3, rows - 1, rows - 4});
  }
}

TEST_CASE("top of a grid is top of its table") {
  const std::vector<std::vector<std::int64_t>> shapes{{1, 1, 1},    {3, 5, 7},    {40, 31, 33}, {2, 3, 5000},
                                                      {2, 5000, 3}, {5000, 2, 3}, {3, 11, 600}, {200, 3, 70}};
  const Bowl bowl{2.25};
  for (const auto& counts : shapes) {
    CAPTURE(counts);
    Grid grid({Range::integers("a", -1, counts[0] - 1, 1), Range::reals("b", 0, 0.25 * counts[1], 0.25),
               Range::integers("c", counts[2], 0, -1)},
              Type::f64);
    std::vector<double> scores;
    for (std::int64_t row = 0; row < counts[0] * counts[1] * counts[2]; ++row) {
      const std::int64_t indices[] = {row / counts[2] / counts[1], row / counts[2] % counts[1], row % counts[2]};
      const double in[] = {indices[0] - 1.0, 0.25 * indices[1], static_cast<double>(counts[2] - indices[2])};
      bowl(in, &scores.emplace_back());
    }
    for (const RowKernel& kernel : {best_top_kernel<Bowl, 4>(), portable_top_kernel<Bowl>()}) {
      const RowWork work{kernel, &bowl, grid.rows(), {}, 1, {grid.axis(0), grid.axis(1), grid.axis(2)}};
      for (const TopOptions& options : {TopOptions{.k = 30, .smallest = true}, TopOptions{.k = grid.rows()}}) {
        expect_top(scores, options, top_as_views<double>({}, work, options));
      }
    }
  }
}

TEST_CASE("parts of top merge without their input, held or streamed") {
  std::mt19937 random(5);
  const auto scores = make_scores<double>(Scores::few_values, 30'000, random);
  std::vector<std::int64_t> tags(scores.size());
  std::iota(tags.begin(), tags.end(), 1000);
  StoredRows source({Array(scores), Array(tags)});
  const TopOptions options{.k = 5000, .keep_better_than = 0.8};

  for (const std::int64_t hold : {0, 1 << 20}) {
    const RowWork work{
        copying_top_kernel(Type::f64), &kNoParameters, source.rows(), {}, 1, {}, &source, hold, {{"tag", 1}}};
    const auto merged = restore_top_fold({}, make_top_job({}, work, options)->fold().recipe());
    for (const Tiles share : {Tiles{5, 8}, Tiles{0, 0}, Tiles{0, 1}, Tiles{1, 5}}) {
      const auto job = make_top_job({}, work, options);
      job->load();
      job->run(share, nullptr);
      merged->absorb(job->fold().save());
    }
    merged->finish();
    const Result result = merged->result();
    std::vector<std::int64_t> expected = sorted_top(scores, options);
    REQUIRE((as_vector<std::int64_t>(result.columns[0]) == expected));
    for (std::int64_t& row : expected) row += 1000;
    REQUIRE((as_vector<std::int64_t>(result.columns[2]) == expected));
  }
}

TEST_CASE("top refuses what makes no sense") {
  const Column<double> scores = as_view<double>({1, 2});
  CHECK_THROWS_AS(top({}, scores, {.k = 0}), Error);
  CHECK_THROWS_AS(top({}, scores, {.k = 1, .threshold = std::nan("")}), Error);
  CHECK_THROWS_AS(top({}, -1, Peak{0}, {}), Error);

  const auto job = make_top_job({}, {copying_top_kernel(Type::f64), &kNoParameters, 2, {scores.data()}}, {});
  State saved = job->fold().save();
  saved["column_0"] = Array::scalar<std::int64_t>(2);
  CHECK_THROWS_AS(job->fold().absorb(saved), Error);
  saved["column_1"] = Array::scalar(1.0);
  CHECK_THROWS_AS(job->fold().absorb(saved), Error);
}

TEST_CASE("a divisor divides every number below 2^63") {
  std::mt19937_64 random(6);
  const std::int64_t most = std::numeric_limits<std::int64_t>::max();
  int wrong = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    const auto any = static_cast<std::int64_t>(random() >> (1 + trial % 63));
    const std::int64_t divisor = std::max<std::int64_t>(trial % 2 == 0 ? any : (most >> trial % 63) - trial % 3, 1);
    const std::int64_t multiple = most / divisor * divisor;
    for (const std::int64_t number : {std::int64_t{0}, divisor - 1, divisor, any, multiple - 1, multiple, most}) {
      wrong += Divisor(divisor).quotient(number) == number / divisor ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
}

}  // namespace row_tests
