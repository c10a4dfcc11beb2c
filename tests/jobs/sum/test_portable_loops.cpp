// The portable loops over near pairs and of products, which a CPU's formulas never reach, against a plain loop. All the
// numbers are small integers, so every sum is exact.
#include "everypair/kernels/sum/portable_tiles.hpp"
#include "everypair/kernels/sum/product_kernel.hpp"
#include "everypair/plan/spatial_frame.hpp"
#include "support/catch.hpp"
#include "trial.hpp"

namespace everypair::test {
namespace {

using detail::Array;
using Columns = std::vector<Array>;

Columns integer_columns(int count, std::int64_t rows, int most, std::mt19937_64& random) {
  Columns columns;
  for (int k = 0; k < count; ++k) {
    for (double& value : columns.emplace_back(detail::Type::f64, rows).as<double>())
      value = static_cast<double>(random() % most);
  }
  return columns;
}

double cell(const Columns& columns, std::size_t k, std::int64_t row) { return columns[k].as<double>()[row]; }

// x_i - 2 x_j, for the pairs nearer than 3.
struct NearFunctor {
  using Real = double;
  static constexpr int kRowTerms = 1;
  static constexpr int kColumnTerms = 1;
  static constexpr int kChannels = 1;

  template <class T, class Out>
  EVERYPAIR_FUNCTION void operator()(const T* i, const T* j, Out out) const {
    const auto near = out.only_if(math::abs(i[0] - j[0]) < T(3));
    near.row(0, i[0] - T(2) * j[0]);
    near.column(0, i[0] - T(2) * j[0]);
  }
};

TEST_CASE("the portable loop over near pairs") {
  constexpr std::int64_t kRows = 40'000;
  std::mt19937_64 random(1);
  const Columns x = integer_columns(1, kRows, 4000, random);
  detail::SumProblem problem{
      .row_terms = x, .column_terms = x, .rows = kRows, .fields = {"value"}, .options = {.mirror = Mirror::minus}};
  problem.kernel = detail::make_cutoff_kernel<NearFunctor, detail::Loops::sum, detail::PortableLoops>();
  problem.frame = detail::frame_for_cutoff(3, {}, detail::Type::f64, {x, kRows}, std::nullopt);
  REQUIRE(problem.frame != nullptr);
  const detail::Result result = solve(problem);
  for (std::int64_t row = 0; row < kRows; row += 397) {
    double sum = 0;
    for (std::int64_t other = 0; other < kRows; ++other) {
      const double own = cell(x, 0, row);
      const double theirs = cell(x, 0, other);
      if (other != row && std::abs(own - theirs) < 3) sum += other < row ? own - 2 * theirs : 2 * own - theirs;
    }
    REQUIRE(cell(result.columns, 0, row) == sum);
  }
}

// q_i r2 + dot.
struct ProductFunctor {
  using Real = double;
  static constexpr int kRowTerms = 1;
  static constexpr int kColumnTerms = 1;
  static constexpr int kChannels = 1;

  template <class T, class Out>
  EVERYPAIR_FUNCTION void operator()(const T* i, const T* j, const T* in, Out out) const {
    out.row(0, i[0] * in[0] + in[1]);
    out.column(0, j[0] * in[0] + in[1]);
  }
};

TEST_CASE("the portable loops of products") {
  constexpr std::int64_t kRows = 300;
  const int weights = GENERATE(0, 3);
  std::mt19937_64 random(2);
  const Columns q = integer_columns(1, kRows, 5, random);
  const Columns x = integer_columns(70, kRows, 4, random);
  const Columns v = integer_columns(weights, kRows, 9, random);
  detail::SumProblem problem{.row_terms = q, .column_terms = q, .products = {x, x, true, true, v}, .rows = kRows};
  problem.kernel = detail::make_product_kernel<ProductFunctor, detail::Loops::sum>();
  problem.fields.resize(problem.outputs = std::max(weights, 1), "value");
  problem.options = {.self = true, .skip = {{299, 0}}};
  const detail::Result result = solve(problem);
  for (const std::int64_t row : {0, 100, 255, 256, 299}) {
    std::vector<double> sums(problem.outputs);
    for (std::int64_t other = 0; other < kRows; ++other) {
      if (std::abs(row - other) == 299) continue;
      double f = 0;
      for (std::size_t k = 0; k < x.size(); ++k) {
        f += cell(q, 0, row) * std::pow(cell(x, k, row) - cell(x, k, other), 2) + cell(x, k, row) * cell(x, k, other);
      }
      for (int k = 0; k < problem.outputs; ++k) sums[k] += f * (weights > 0 ? cell(v, k, other) : 1);
    }
    for (int k = 0; k < problem.outputs; ++k) REQUIRE(cell(result.columns, k, row) == sums[k]);
  }
}

}  // namespace
}  // namespace everypair::test
