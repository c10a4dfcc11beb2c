// The library's calls with formulas, against plain loops.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <numeric>

#include "api/views.hpp"

namespace api_tests {
namespace {

using Names = std::vector<std::string>;

// As a share of the largest wanted value.
template <class Real>
double greatest_error(const std::vector<Real>& got, const Numbers& wanted) {
  if (got.size() != wanted.size()) return INFINITY;
  double error = 0;
  double scale = 0;
  for (std::size_t n = 0; n < got.size(); ++n) {
    error = std::isnan(got[n]) ? INFINITY : std::max(error, std::abs(got[n] - wanted[n]));
    scale = std::max(scale, std::abs(wanted[n]));
  }
  return error / scale;
}

TEST_CASE("a built-in gives energies and forces in a box, with a cutoff and skips", "[mpi]") {
  constexpr int kRows = 700;
  const Numbers xyz = uniform(3 * kRows, 0, 6, 1);
  std::vector<std::int32_t> charges(kRows);
  SumRequest request{.formula = "coulomb", .set = {{"k", 2.5}}, .box = {6}, .cutoff = 2.5, .forces = true};
  for (int i = 0; i < kRows; ++i) {
    charges[i] = i % 5 - 2;
    request.options.skip_same.push_back(i / 3);
    if (i >= 10) request.options.skip.push_back({i - 10, i});
  }

  Numbers wanted(4 * kRows);
  for (int i = 0; i < kRows; ++i) {
    for (int j = 0; j < kRows; ++j) {
      double d[3];
      for (int k = 0; k < 3; ++k) d[k] = std::remainder(xyz[3 * i + k] - xyz[3 * j + k], 6.0);
      const double r = std::sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
      if (i / 3 == j / 3 || std::abs(i - j) == 10 || r >= 2.5) continue;
      const double energy = 2.5 * charges[i] * charges[j] / r;
      wanted[i] += energy;
      for (int k = 0; k < 3; ++k) wanted[(k + 1) * kRows + i] += energy * d[k] / (r * r);
    }
  }

  const auto points = filled_view<Kokkos::View<double* [3], Kokkos::LayoutRight>>(xyz, kRows);
  const auto axis = [&](int k) { return Kokkos::subview(points, Kokkos::ALL, k); };
  const auto got = sum(all_ranks(), {{"q", charges}, {"x", axis(0)}, {"y", axis(1)}, {"z", axis(2)}}, request);
  CHECK(got.names == Names{"value", "fx", "fy", "fz"});
  CHECK(greatest_error(values_of(got.values), wanted) < 1e-12);
  CHECK(greatest_error(got.totals, {std::accumulate(wanted.begin(), wanted.begin() + kRows, 0.0) / 2}) < 1e-10);
}

TEST_CASE("the queries of a sum may be the first rows of the table's own Views") {
  constexpr int kRows = 10000;
  constexpr int kQueries = 20;
  const Numbers x = uniform(kRows, 0, 1, 5);
  Numbers wanted(kQueries);
  for (int i = 0; i < kQueries; ++i) {
    for (int j = 0; j < kRows; ++j) wanted[i] += std::exp(x[i] + x[j]) / (1 + std::pow(x[i] - x[j], 2));
  }
  const auto all = filled_view<Kokkos::View<double*, MemorySpace>>(x, kRows);
  const auto got = sum(Context{}, {{"x", Kokkos::subview(all, std::pair(0, kQueries))}}, {{"x", all}},
                       {.formula = "exp(x_i)*exp(x_j)/(1 + r2)"});
  CHECK(greatest_error(values_of(got.values), wanted) < 1e-12);
}

TEST_CASE("a typed formula is summed over a second set, with a gradient", "[mpi]") {
  const Numbers at = uniform(90, 0, 1, 2);
  const Numbers t = uniform(400, 0, 1, 3);
  const Numbers w = uniform(400, 1, 2, 4);
  Numbers wanted(2 * at.size());
  for (std::size_t i = 0; i < at.size(); ++i) {
    for (std::size_t j = 0; j < t.size(); ++j) {
      const double d = at[i] - t[j];
      wanted[i] += w[j] / (0.25 + d * d);
      wanted[at.size() + i] -= 2 * d * w[j] / std::pow(0.25 + d * d, 2);
    }
  }
  const auto got = sum<float>(all_ranks(), {{"t", at}}, {{"w", w}, {"t", t}},
                              {.formula = "w_j/(a + r2)", .set = {{"a", 0.25}}, .position = {"t"}, .grad = {"t"}});
  CHECK(got.names == Names{"value", "d_t"});
  CHECK(greatest_error(values_of(got.values), wanted) < 1e-5);
}

TEST_CASE("eval gives a formula and its gradient on a table and a grid") {
  const EvalRequest request{.formula = "c*a*a/b", .set = {{"c", 3}}, .grad = {"all"}};
  Numbers a;
  Numbers b;
  Numbers wanted(3 * 40 * 30);
  for (int n = 0; n < 40 * 30; ++n) {
    const int slow = n / 30;
    a.push_back(slow - 20);
    b.push_back(1 + 0.125 * (n % 30));
    wanted[n] = 3 * a[n] * a[n] / b[n];
    wanted[1200 + n] = 6 * a[n] / b[n];
    wanted[2400 + n] = -wanted[n] / b[n];
  }
  const auto floats = filled_view<Kokkos::View<float*>>(std::vector<float>(b.begin(), b.end()), b.size());
  const std::vector<NamedColumn> table{{"a", a}, {"unused", b}, {"b", floats}};
  for (const auto& got : {eval({}, table, request), eval({}, {{"a", -20, 20}, {"b", 1, 4.75, 0.125}}, request)}) {
    CHECK(got.names == Names{"value", "d_a", "d_b"});
    CHECK(greatest_error(values_of(got.values), wanted) < 1e-15);
  }
  CHECK(eval({}, {{"a", Numbers{1, 2}}, {"b", Numbers{1, 0}}}, request).not_finite == 3);
  CHECK(eval({}, {{"a", Numbers{}}, {"b", Numbers{}}}, request).values.size() == 0);
}

TEST_CASE("top ranks by a column or a formula, on a table and a grid", "[mpi]") {
  const Numbers x = uniform(50'000, -1, 1, 5);
  const Numbers y = uniform(50'000, -1, 1, 6);
  const auto least = [&](const auto& score) {
    std::vector<std::int64_t> rows(x.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::partial_sort(rows.begin(), rows.begin() + 20, rows.end(), [&](auto i, auto j) { return score(i) < score(j); });
    rows.resize(20);
    return rows;
  };
  const std::vector<NamedColumn> table{{"x", x}, {"y", y}};
  CHECK(values_of(top(all_ranks(), table, {.score = "y", .options = {.k = 20}}).rows) ==
        least([&](std::int64_t row) { return -y[row]; }));

  const TopRequest request{
      .score = "abs(x - c) + abs(y)", .set = {{"c", 0.25}}, .options = {.k = 20, .smallest = true}};
  CHECK(values_of(top(all_ranks(), table, request).rows) ==
        least([&](std::int64_t row) { return std::abs(x[row] - 0.25) + std::abs(y[row]); }));

  const auto on_grid = top(all_ranks(), {{"y", -3, 3}, {"x", -2, 2, 0.125}}, request);
  CHECK(on_grid.points.size() == 20);
  CHECK(on_grid.points.at(0) == Numbers{0, 0.25});
  CHECK(on_grid.points.at(1) == Numbers{0, 0.125});
  CHECK(values_of(on_grid.rows).at(0) == 3 * 32 + 18);
}

TEST_CASE("many short calls of one formula add up to a compile") {
  if (!detail::kOnHost) return;
  const char* const usual = std::getenv("EVERYPAIR_CACHE");
  const std::string restored = usual == nullptr ? "" : usual;
  std::string folder = std::filesystem::temp_directory_path() / "everypair-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  setenv("EVERYPAIR_CACHE", folder.c_str(), 1);

  const auto best = [] {
    return top({}, {{"x", 0, 2e7}}, {.score = "(x - 7)*(19 - x)*(x*x + 1)", .options = {.k = 1}}).points.at(0);
  };
  int calls = 0;
  for (; calls < 2000 && std::filesystem::is_empty(folder); ++calls) REQUIRE(best() == Numbers{15});
  CHECK(calls > 1);
  CHECK(!std::filesystem::is_empty(folder));
  CHECK(best() == Numbers{15});

  setenv("EVERYPAIR_CACHE", restored.c_str(), 1);
  std::filesystem::remove_all(folder);
}

TEST_CASE("errors and warnings name fields, not flags", "[mpi]") {
  const Numbers x{0, 1, 3};
  const auto refused = [&](const SumRequest& request, const Numbers& q = {1, 1, 1}) {
    return error_of([&] { sum(all_ranks(), {{"x", x}, {"q", q}}, request); });
  };
  CHECK(says(refused({.formula = "q_i*"}), "the formula"));
  CHECK(says(refused({.formula = "h*r"}), "h is not known (a parameter needs `set` h)"));
  CHECK(says(refused({.formula = "gravity"}), "the table has no column m"));
  CHECK(says(refused({.formula = "coulomb", .set = {{"kk", 1}}}), "`set` kk: kk is unused"));
  CHECK(says(refused({.formula = "coulomb", .set = {{"k", NAN}}}), "needs a number"));
  CHECK(says(refused({.formula = "coulomb", .position = {"p"}}), "`position`: the table has no column p"));
  CHECK(says(refused({.formula = "coulomb", .box = {1, 2}}), "`box` needs one length"));
  CHECK(says(refused({.formula = "coulomb", .box = {NAN}}), "`box` needs lengths above 0"));
  CHECK(says(refused({.formula = "coulomb", .box = {4}, .cutoff = 3}), "more than half the box"));
  CHECK(says(refused({.formula = "coulomb", .options = {.reduce = Reduce::min}, .virial = true}), "`virial` needs"));
  CHECK(says(refused({.formula = "coulomb", .options = {.drop = {3}}}), "out of range"));
  CHECK(says(refused({.formula = "coulomb"}, {1, 1}), "3 rows in x, but 2 rows in q"));
  CHECK(says(refused({.formula = "coulomb"}, {1, NAN, 1}), "column q; add it to `drop`, or set `allow_nonfinite`"));
  CHECK(says(error_of([] { top({}, {{"x", 0, 1}, {"x", 0, 2}}, {.score = "x"}); }), "the grid names x twice"));

  Names warnings;
  const Context context{.warn = [&](const std::string& warning) { warnings.push_back(warning); }};
  sum<float>(context, {{"x", Numbers{1e9, 1e9 + 100, 1e9 + 300}}}, {.formula = "gravity"});
  REQUIRE(warnings.size() == 1);
  CHECK(says(Error(warnings[0]), "positions lose their digits"));
}

}  // namespace
}  // namespace api_tests
