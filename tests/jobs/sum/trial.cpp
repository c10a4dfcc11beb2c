// The reference loop here shares no code with the kernels.
#include "trial.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "everypair/jobs/context.hpp"
#include "everypair/jobs/download.hpp"
#include "everypair/kernels/sum/make_kernel.hpp"
#include "everypair/kernels/sum/portable_tiles.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"

namespace everypair::test {
namespace {

using detail::Array;
using detail::SumProblem;

// On a grid of x, so that differences are exact and the cutoff falls the same way in any precision.
constexpr double kGridStep = 1.0 / (1 << 16);
constexpr double kReach = 5;

template <class Number>
struct TrialFunctor {
  using Real = Number;
  static constexpr int kRowTerms = 2;
  static constexpr int kColumnTerms = 3;
  static constexpr int kChannels = 3;
  Real reach;

  template <class T, class Out>
  EVERYPAIR_FUNCTION void operator()(const T* i, const T* j, Out out) const {
    const T d = i[0] - j[0];
    const auto near = out.only_if(!(math::abs(d) >= T(reach)));
    if (!near.any()) return;
    near.row(0, i[1] * j[2] / d);
    near.column(0, j[1], d);
    near.row(1, d);
    near.column(1, d);
    near.row(2, i[1], d);
    near.column(2, -j[2]);
  }
};

template <class Real>
void fill_trial(SumProblem& problem, Family family, std::mt19937_64& random) {
  using Functor = TrialFunctor<Real>;
  problem.kernel = family == Family::tuned
                       ? detail::make_sum_kernel<Functor>()
                       : detail::make_sum_kernel<Functor, detail::Loops::all, detail::PortableLoops>();
  problem.functor = Array::scalar(static_cast<Real>(kReach));
  const auto column = [&](std::int64_t rows, const auto& value) {
    std::vector<Real> values(rows);
    for (std::int64_t row = 0; row < rows; ++row) values[row] = static_cast<Real>(value(row));
    return Array(std::move(values));
  };
  // No two rows share a place: the input has even steps and the queries odd ones.
  const auto place = [&](std::int64_t row) { return static_cast<double>(row * 100003 % (1 << 18) * 2) * kGridStep; };
  const auto between = [&](std::int64_t row) { return place(row) + kGridStep; };
  const auto weight = [&](std::int64_t) { return std::uniform_real_distribution<double>(-1, 1)(random); };
  problem.column_terms = {column(problem.rows, place), column(problem.rows, weight), column(problem.rows, weight)};
  problem.row_terms = {problem.column_terms[0], problem.column_terms[1]};
  if (problem.queries) problem.row_terms = {column(*problem.queries, between), column(*problem.queries, weight)};
}

long double element(const Array& array, std::int64_t row) {
  return array.type() == detail::Type::f32 ? array.as<float>()[row] : array.as<double>()[row];
}

struct Terms {
  std::vector<long double> values;

  long double reduced(Reduce reduce) const {
    long double least = HUGE_VALL;
    long double greatest = -HUGE_VALL;
    for (const long double value : values) least = std::min(least, value), greatest = std::max(greatest, value);
    if (reduce == Reduce::min) return least;
    if (reduce == Reduce::max || (reduce == Reduce::logsumexp && std::isinf(greatest))) return greatest;
    long double sum = 0;
    for (const long double value : values) sum += reduce == Reduce::sum ? value : std::exp(double(value - greatest));
    return reduce == Reduce::sum ? sum : greatest + std::log(sum);
  }

  long double size() const {
    long double sum = 0;
    for (const long double value : values) sum += std::abs(value);
    return sum;
  }
};

class Loop {
 public:
  explicit Loop(const SumProblem& problem) : problem_(problem), options_(problem.options) {
    for (const RowPair pair : options_.skip) skipped_.insert(key(pair));
    for (const RowPair pair : options_.only.value_or(std::vector<RowPair>{})) only_.insert(key(pair));
    for (std::int64_t index : options_.skip_lower_index) {
      std::int64_t i = 1;
      while (index >= i) index -= i++;
      skipped_.insert({i, index});
    }
    dropped_.insert(options_.drop.begin(), options_.drop.end());
  }

  // What the row receives in each channel. Its pairs with earlier rows also go into `totals`.
  std::vector<Terms> received(std::int64_t row, std::vector<Terms>& totals) const {
    std::vector<Terms> terms(3);
    for (std::int64_t other = 0; other < problem_.rows; ++other) {
      const auto [i, j] = key({row, other});
      const long double d = element(problem_.row_terms[0], i) - element(problem_.column_terms[0], j);
      if (!visits(i, j) || std::abs(d) >= kReach) continue;
      const long double a = element(problem_.row_terms[1], i);
      const long double b = element(problem_.column_terms[2], j);
      const long double to_row[] = {a * b / d, d, a * d};
      const long double to_column[] = {element(problem_.column_terms[1], j) * d, d, -b};
      for (int k = 0; k < 3; ++k) {
        const bool minus = options_.mirror == Mirror::minus && k < 2;
        const long double mean = (to_row[k] + to_column[k]) / 2;
        terms[k].values.push_back(i == row ? to_row[k] : (minus ? -to_column[k] : to_column[k]));
        if (i == row) totals[k].values.push_back(minus || problem_.queries ? to_row[k] : mean);
      }
    }
    return terms;
  }

 private:
  using Key = std::pair<std::int64_t, std::int64_t>;

  Key key(RowPair pair) const {
    return problem_.queries || pair.i > pair.j ? Key{pair.i, pair.j} : Key{pair.j, pair.i};
  }

  bool visits(std::int64_t i, std::int64_t j) const {
    const std::vector<std::int64_t>& groups = options_.skip_same;
    if (!problem_.queries && (i == j || dropped_.contains(i))) return false;
    if (!groups.empty() && groups[problem_.queries ? problem_.rows + i : i] == groups[j]) return false;
    return !dropped_.contains(j) && (!options_.only || only_.contains({i, j})) && !skipped_.contains({i, j});
  }

  const SumProblem& problem_;
  const SumOptions& options_;
  std::set<Key> skipped_;
  std::set<Key> only_;
  std::set<std::int64_t> dropped_;
};

}  // namespace

SumProblem make_trial(Family family, bool single, std::int64_t rows, std::optional<std::int64_t> queries, Reduce reduce,
                      std::mt19937_64& random) {
  SumProblem problem;
  problem.rows = rows;
  problem.queries = queries;
  problem.fields = {"first", "second"};
  problem.outputs = 2;
  problem.options.reduce = reduce;
  if (reduce == Reduce::sum) problem.fields.emplace_back("gradient");
  if (single) {
    fill_trial<float>(problem, family, random);
  } else {
    fill_trial<double>(problem, family, random);
  }
  return problem;
}

void add_omissions(SumProblem& problem, unsigned ways, std::mt19937_64& random) {
  const std::int64_t rows = problem.queries.value_or(problem.rows);
  const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random() % end); };
  const auto chosen = [&](int way) { return (ways >> way & 1) != 0; };
  SumOptions& options = problem.options;
  for (std::int64_t k = 0; chosen(0) && k < rows; ++k) options.skip.push_back({below(rows), below(problem.rows)});
  // A dense clump, with repeats.
  for (int k = 0; chosen(1) && k < 2000; ++k)
    options.skip.push_back({rows - 1 - below(40) % rows, below(50) % problem.rows});
  for (std::int64_t k = 0; chosen(2) && !problem.queries && k < rows - 1; ++k) {
    options.skip_lower_index.push_back(below(rows * (rows - 1) / 2));
  }
  for (std::int64_t k = 0; chosen(3) && k <= problem.rows / 100; ++k) options.drop.push_back(below(problem.rows));
  for (std::int64_t row = 0; chosen(4) && row < problem.rows + problem.queries.value_or(0); ++row) {
    options.skip_same.push_back(chosen(5) ? -below(20) : row % problem.rows / 7);
  }
  if (chosen(6)) options.only.emplace();
  for (std::int64_t k = 0; chosen(6) && k < 12 * rows; ++k) {
    const RowPair pair{below(rows), below(problem.rows)};
    if (problem.queries || pair.i != pair.j) options.only->push_back(pair);
  }
}

detail::Result solve(const SumProblem& problem, bool alone) {
  const Context context{.communicator = alone ? everypair::detail::kNoCommunicator : test_communicator()};
  const auto job = detail::make_sum_job(context, std::make_shared<SumProblem>(problem));
  detail::complete(context, *job);
  return detail::download(context, job->fold().result());
}

void check_against_loop(const SumProblem& problem, const detail::Result& result) {
  const Reduce reduce = problem.options.reduce;
  const long double tolerance = problem.kernel.real_bytes == 4 ? 1e-5 : 1e-14;
  const std::int64_t rows = problem.queries.value_or(problem.rows);
  const std::int64_t stride = 1 + rows * problem.rows / 150'000;
  const Loop loop(problem);
  std::vector<Terms> totals(3);
  REQUIRE(result.columns.size() == problem.fields.size());
  for (std::int64_t row = 0; row < rows; ++row) {
    if (stride > 1 && row % (stride | 1) != 0 && row < rows - 2) continue;
    const std::vector<Terms> terms = loop.received(row, totals);
    for (std::size_t k = 0; k < result.columns.size(); ++k) {
      const long double want = terms[k].reduced(reduce);
      const long double got = element(result.columns[k], row);
      const long double scale = reduce == Reduce::sum ? terms[k].size() : 1 + std::abs(want);
      if (got == want || (std::isfinite(want) && std::abs(got - want) <= tolerance * scale)) continue;
      FAIL("row " << row << ", channel " << k << ": " << double(got) << " is off by " << double(got - want));
    }
  }
  REQUIRE(result.totals.size() == (reduce == Reduce::sum ? 2 : 0));
  for (int k = 0; k < result.totals.size() && stride == 1; ++k) {
    const long double error = std::abs(element(result.totals, k) - totals[k].reduced(reduce));
    CHECK(double(error) <= double(tolerance * totals[k].size()));
  }
}

bool same_bytes(const detail::Result& a, const detail::Result& b) {
  const auto same = [](const Array& x, const Array& y) { return std::ranges::equal(x.bytes(), y.bytes()); };
  return std::ranges::equal(a.columns, b.columns, same) && same(a.totals, b.totals);
}

}  // namespace everypair::test
