// everypair::sum on small inputs whose answers are known, of kinds that are easy to get wrong.
#include <cmath>
#include <everypair/everypair.hpp>

#include "support/catch.hpp"
#include "support/runner.hpp"

using namespace everypair;

namespace {

struct Lopsided {
  template <class T>
  EVERYPAIR_FUNCTION T operator()(const T* i, const T* j) const {
    return j[0] * i[0] * i[0];
  }
};

struct Constant {
  static constexpr bool kSymmetric = true;
  double value;

  template <class T>
  EVERYPAIR_FUNCTION T operator()(const T* /*i*/, const T* /*j*/) const {
    return T(value);
  }
};

struct HalfSquare {
  template <class T>
  EVERYPAIR_FUNCTION T operator()(const T* i, const T* j) const {
    return T(-0.5) * (i[0] - j[0]) * (i[0] - j[0]);
  }
};

// a / r + b (r^-12 - r^-6) on a line, and the force.
struct LinePotential {
  static constexpr int kChannels = 2;
  static constexpr int kOutputs = 1;
  double a;
  double b;

  template <class T, class Out>
  EVERYPAIR_FUNCTION void operator()(const T* i, const T* j, Out out) const {
    const T dx = i[0] - j[0];
    const T inverse = T(1) / math::abs(dx);
    const T square = inverse * inverse;
    const T sixth = square * square * square;
    const T energy = T(a) * inverse + T(b) * sixth * (sixth - T(1));
    const T push = (T(a) * inverse + T(b) * sixth * (T(12) * sixth - T(6))) * square;
    out.row(0, energy);
    out.column(0, energy);
    out.row(1, push, dx);
    out.column(1, push, -dx);
  }
};

// Wider than registers and shared memory hold.
struct WideDistance {
  static constexpr int kColumns = 70;
  static constexpr int kChannels = 2;
  static constexpr int kOutputs = 1;

  template <class T, class Out>
  EVERYPAIR_FUNCTION void operator()(const T* i, const T* j, Out out) const {
    T square = T(0);
    for (int k = 0; k < kColumns; ++k) square = math::fma(i[k] - j[k], i[k] - j[k], square);
    out.row(0, square);
    out.column(0, square);
    out.row(1, T(2), i[kColumns - 1] - j[kColumns - 1]);
    out.column(1, T(2), j[kColumns - 1] - i[kColumns - 1]);
  }
};

template <class Real = double>
Kokkos::View<Real* [1], Kokkos::HostSpace> line(const std::vector<double>& places) {
  Kokkos::View<Real* [1], Kokkos::HostSpace> table("table", places.size());
  for (std::size_t row = 0; row < places.size(); ++row) table(row, 0) = static_cast<Real>(places[row]);
  return table;
}

template <class Real>
std::vector<double> channel(const SumResult<Real>& result, int which = 0) {
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), result.values);
  std::vector<double> values(host.extent(0));
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = host(row, which);
  return values;
}

Context everyone() { return {.communicator = test_communicator()}; }

template <class Call>
std::string refusal(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.cause() == Error::Cause::bad_input) return error.what();
  }
  return "no refusal";
}

using Values = std::vector<double>;

}  // namespace

TEST_CASE("row sums minus column sums, with skips", "[mpi]") {
  const auto primes = line({3, 5, 7, 11, 13, 17, 23, 29});
  const Values want{-5562, -9915, -13251, -12474, -13923, -15776, 4462, 66439};
  SumOptions options{.mirror = Mirror::minus};
  SECTION("as pairs") { options.skip = {{4, 0}, {4, 5}, {6, 3}, {5, 4}}; }
  SECTION("as triangle indices") { options.skip_lower_index = {18, 6, 14}; }
  CHECK(channel(sum(everyone(), primes, Lopsided{}, options)) == want);
}

TEST_CASE("each mirror and self", "[mpi]") {
  const auto table = line({2, 3});
  const auto check = [&](const SumOptions& options, const Values& rows, double total) {
    const auto result = sum(everyone(), table, Lopsided{}, options);
    CHECK(channel(result) == rows);
    CHECK(result.totals == Values{total});
  };
  check({}, {12, 18}, 15);
  check({.mirror = Mirror::plus}, {18, 18}, 18);
  check({.mirror = Mirror::minus}, {-18, 18}, 18);
  check({.self = true}, {20, 45}, 32.5);
  check({.mirror = Mirror::minus, .self = true}, {-10, 45}, 35.5);
  check({.self = true, .drop = {0}}, {0, 27}, 13.5);
  check({.self = true, .skip_same = {4, 4}}, {8, 27}, 17.5);
  check({.only = std::vector<RowPair>{}}, {0, 0}, 0);
  CHECK(channel(sum(everyone(), table, Lopsided{}, {.reduce = Reduce::min, .self = true})) == Values{8, 18});
  CHECK(channel(sum(everyone(), table, Lopsided{}, {.reduce = Reduce::max, .self = true})) == Values{12, 27});
  CHECK(sum(everyone(), line({2, 3, 4}), LinePotential{1, 0}, {.only = {{{2, 0}, {0, 2}}}}).totals == Values{0.5});
}

TEST_CASE("a skipped pair adds nothing, however large") {
  const auto close = sum({}, line({0, 0.01, 1.5}), LinePotential{0, 4}, {.skip = {{0, 1}}});
  CHECK(close.totals[0] == Approx(-0.6524768619725442).epsilon(1e-14));
  const auto together = sum({}, line({0, 0, 1}), LinePotential{1, 0}, {.skip = {{0, 1}}});
  CHECK(together.totals == Values{2});
  CHECK(channel(together, 1) == Values{-1, -1, 2});
  CHECK(channel(sum({}, line({0, 0.1}), LinePotential{0, 4}), 1)[1] == Approx(4.7999976e14).epsilon(1e-13));
  CHECK(channel(sum({}, line({1, NAN, 2}), Lopsided{}, {.drop = {1}})) == Values{2, 0, 4});
}

TEST_CASE("what is not finite is named, unless it is allowed", "[mpi]") {
  Values places(700);
  for (int row = 0; row < 700; ++row) places[row] = row;
  places[400] = places[650] = places[690] = places[300];
  const auto table = line(places);
  const auto coulomb = [&](const SumOptions& options) { return sum(everyone(), table, LinePotential{1, 0}, options); };
  CHECK(refusal([&] { coulomb({}); }).starts_with("the pair of rows 300 and 400 "));
  CHECK(refusal([&] { coulomb({.skip = {{300, 400}}}); }).starts_with("the pair of rows 300 and 650 "));
  CHECK(refusal([&] { coulomb({.only = {{{690, 650}, {1, 2}}}}); }).starts_with("the pair of rows 650 and 690 "));
  CHECK(refusal([&] { coulomb({.self = true}); }).starts_with("the pair of row 0 with itself "));
  const Values allowed = channel(coulomb({.allow_nonfinite = true}));
  CHECK(std::count_if(allowed.begin(), allowed.end(), [](double value) { return !std::isfinite(value); }) == 4);

  CHECK(refusal([] { sum(everyone(), line({1, NAN}), Constant{1}); }) == "row 1 of the table has NaN in column 0");
  CHECK(refusal([] { sum(everyone(), line({1, 2, 3}), Constant{1e308}); }).starts_with("the sum of row 0 overflows"));
  CHECK(refusal([] { sum(everyone(), line({1, 2}), Constant{NAN}, {.reduce = Reduce::min}); }).starts_with("the pair"));
  for (const Reduce reduce : {Reduce::min, Reduce::max, Reduce::logsumexp}) {
    CHECK(channel(sum(everyone(), line({1, 2, 3}), Constant{HUGE_VAL}, {.reduce = reduce})) == Values(3, HUGE_VAL));
  }
}

TEST_CASE("counts pass 2^31 exactly, even in single precision") {
  const auto result = sum({}, line<float>(Values(65'537)), Constant{1}, {.mirror = Mirror::minus});
  Values want(65'537);
  for (int row = 0; row < 65'537; ++row) want[row] = 2 * row - 65'536;
  CHECK(result.totals == Values{2'147'516'416});
  CHECK((channel(result) == want));
}

TEST_CASE("equal terms, whose rounding errors all lean one way, stay within the bounds") {
  const auto worst = [](const auto& result, double term) {
    const Values rows = channel(result);
    const auto [least, greatest] = std::minmax_element(rows.begin(), rows.end());
    const double want = term * static_cast<double>(rows.size() - 1);
    return std::max(*greatest - want, want - *least) / want;
  };
  for (const double term : {0.1, 1.0 / 3}) {
    CHECK(worst(sum({}, line(Values(17'000)), Constant{term}), term) < 1e-14);
    CHECK(worst(sum({}, line<float>(Values(17'000)), Constant{term}), term) < 1e-5);
  }
}

TEST_CASE("reductions of far queries, zeros and nothing", "[mpi]") {
  CHECK(channel(sum(everyone(), line({100}), line({0}), HalfSquare{}, {.reduce = Reduce::logsumexp})) == Values{-5000});
  CHECK(sum(everyone(), line({1, 2}), line({0, 4}), HalfSquare{}).totals == Values{-9});
  CHECK(channel(sum(everyone(), line({5}), Constant{1})) == Values{0});
  CHECK(channel(sum(everyone(), line({5}), Constant{1}, {.reduce = Reduce::min})) == Values{HUGE_VAL});
  CHECK(channel(sum(everyone(), line({5}), Constant{1}, {.reduce = Reduce::max})) == Values{-HUGE_VAL});
  CHECK(channel(sum(everyone(), line({5}), Constant{1}, {.reduce = Reduce::logsumexp})) == Values{-HUGE_VAL});
  const auto zeros = line({1, 0.0, -0.0, 0.0});
  CHECK(std::signbit(channel(sum(everyone(), zeros, Lopsided{}, {.reduce = Reduce::min}))[0]));
  CHECK_FALSE(std::signbit(channel(sum(everyone(), zeros, Lopsided{}, {.reduce = Reduce::max}))[0]));
}

TEST_CASE("seventy dimensions") {
  constexpr int kRows = 300;
  constexpr int kColumns = WideDistance::kColumns;
  const Kokkos::View<double* [kColumns], Kokkos::HostSpace> table("table", kRows);
  for (int k = 0; k < kRows * kColumns; ++k) table(k / kColumns, k % kColumns) = k * k % 23;
  Values squares(kRows);
  Values slopes(kRows);
  for (int pair = 0; pair < kRows * kRows; ++pair) {
    const int i = pair / kRows;
    const int j = pair % kRows;
    for (int k = 0; k < kColumns; ++k) squares[i] += (table(i, k) - table(j, k)) * (table(i, k) - table(j, k));
    slopes[i] += 2 * (table(i, kColumns - 1) - table(j, kColumns - 1));
  }
  const auto result = sum({}, Kokkos::create_mirror_view_and_copy(MemorySpace(), table), WideDistance{});
  CHECK(channel(result, 0) == squares);
  CHECK(channel(result, 1) == slopes);

  // Any strides, on the host too, and with memory that an earlier call has used.
  Workspace workspace;
  const Kokkos::View<double* [kColumns], Kokkos::LayoutStride, Kokkos::HostSpace> spread(
      "spread", Kokkos::LayoutStride(kRows, 2, kColumns, 2 * kRows + 1));
  Kokkos::deep_copy(spread, table);
  CHECK(channel(sum({.workspace = &workspace}, table, WideDistance{}), 1) == slopes);
  CHECK(channel(sum({.workspace = &workspace}, spread, WideDistance{}), 1) == slopes);
}

TEST_CASE("bad input is refused on every rank", "[mpi]") {
  const auto with = [](const SumOptions& options) {
    return refusal([&] { sum(everyone(), line({1, 2, 3}), Constant{1}, options); });
  };
  CHECK(refusal([] { sum(everyone(), line({}), Constant{1}); }) == "the table is empty");
  CHECK(with({.skip = {{0, 3}}}).starts_with("skip: the pair (0, 3) is out of range"));
  CHECK(with({.skip_lower_index = {3}}).starts_with("the triangle index 3 is out of range"));
  CHECK(with({.skip_same = {1, 2}}) == "skip_same has 2 groups for 3 rows");
  CHECK(with({.drop = {-1}}).starts_with("drop: row -1 is out of range"));
  CHECK(with({.only = std::vector<RowPair>{{1, 1}}}).starts_with("only: row 1 is paired with itself"));
  CHECK(refusal([] { sum(everyone(), line({1}), line({1}), HalfSquare{}, {.self = true}); }).starts_with("self"));
  CHECK(refusal([] { sum(everyone(), line({1}), LinePotential{}, {.reduce = Reduce::max}); }).starts_with("forces"));
}
