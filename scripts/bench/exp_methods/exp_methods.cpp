// Prints speed and worst error for each way of computing exp, as tab-separated lines. Built by ../exp.py.
// Usage: exp_methods STRIDE, to check every STRIDE-th float and 2^24 / STRIDE doubles.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <limits>
#include <random>
#include <string>

#include "methods.hpp"

namespace everypair::bench {
namespace {

constexpr int kColumns = 2048;
constexpr int kInFlight = 4;
constexpr int kShares = 1 << 16;

template <class T>
EVERYPAIR_FUNCTION T load(const ScalarOf<T>* from) {
  if constexpr (kIsLanes<T>) {
    return T::load(from);
  } else {
    return *from;
  }
}

template <class T>
EVERYPAIR_FUNCTION void store(T value, ScalarOf<T>* to) {
  if constexpr (kIsLanes<T>) {
    value.store(to);
  } else {
    *to = value;
  }
}

template <class Real>
std::vector<Real> powers_of_two() {
  std::vector<Real> table(kTableSize);
  for (int j = 0; j < kTableSize; ++j) table[j] = static_cast<Real>(exp2l(static_cast<long double>(j) / kTableSize));
  return table;
}

// For a few rows i, the sum over j of exp(a_i + b_j).
template <class M, class Real>
struct SumRows {
  using T = LaneType<Real>;
  static constexpr int kRows = kInFlight * kLaneCount<T>;
  const Real* rows;
  const Real* columns;
  const Real* table;
  Real* sums;

  EVERYPAIR_FUNCTION void operator()(int strip) const {
    T a[kInFlight];
    T sum[kInFlight] = {};
    for (int k = 0; k < kInFlight; ++k) a[k] = load<T>(rows + strip * kRows + k * kLaneCount<T>);
    for (int j = 0; j < kColumns; ++j) {
      const T b = columns[j];
      for (int k = 0; k < kInFlight; ++k)
        sum[k] = M::kFactored ? math::fma(a[k], b, sum[k]) : sum[k] + M::of(a[k] + b, table);
    }
    for (int k = 0; k < kInFlight; ++k) store(sum[k], sums + strip * kRows + k * kLaneCount<T>);
  }
};

template <class M, class Real>
double pairs_per_second() {
  std::mt19937 random(1);
  const auto draw = [&](int count) {
    std::vector<Real> values(count);
    for (Real& value : values) value = std::uniform_real_distribution<Real>(-10, 0)(random);
    for (Real& value : values) value = M::kFactored ? std::exp(value) : value;
    return values;
  };
  Buffer<Real> rows(draw(kTimedRows));
  Buffer<Real> columns(draw(kColumns));
  Buffer<Real> table(powers_of_two<Real>());
  Buffer<Real> sums{std::vector<Real>(kTimedRows)};
  const SumRows<M, Real> work{rows.data(), columns.data(), table.data(), sums.data()};
  std::array<double, 9> seconds{};
  for (double& each : seconds) {
    const auto start = std::chrono::steady_clock::now();
    run(kTimedRows / work.kRows, true, work);
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(seconds.begin(), seconds.end());
  return double{kTimedRows} * kColumns / seconds[seconds.size() / 2];
}

struct Errors {
  double ulps = 0;      // over all arguments
  double relative = 0;  // where the result is well above the subnormal numbers
};

// An argument and its true result, which is nearest + offset * ulp.
template <class Real>
struct Sample {
  static constexpr Real kLargest = std::numeric_limits<Real>::max();
  static constexpr Real kLeast = std::numeric_limits<Real>::min();
  static constexpr Real kEpsilon = std::numeric_limits<Real>::epsilon();
  Real x;
  Real nearest;
  double offset;
  double ulp;

  template <class Wide>
  EVERYPAIR_FUNCTION static Sample of(Real x, Wide result) {
    const auto nearest = static_cast<Real>(result);
    const auto binade =
        detail::to_words(math::max(math::min(nearest, kLargest), kLeast)) >> detail::Format<Real>::kFractionBits;
    double ulp = double{detail::power_of_two<Real>(binade)} * kEpsilon;
    if (result < detail::power_of_two<Real>(binade) && binade > 1) ulp /= 2;
    return {x, nearest, nearest <= kLargest ? static_cast<double>((result - nearest) / ulp) : 0, ulp};
  }

  // Infinity counts as the number after the largest.
  EVERYPAIR_FUNCTION void judge(Real got, Errors& worst) const {
    // Most results are correctly rounded, and no method is at its worst there.
    if (got == nearest || (std::isnan(got) && std::isnan(nearest))) return;
    const double distance = double{math::min(got, kLargest)} - math::min(nearest, kLargest);
    const double steps = (distance == 0 ? 0 : distance / ulp) + (got > kLargest) - (nearest > kLargest);
    const double ulps = std::isnan(steps) ? HUGE_VAL : math::abs(steps - offset);
    worst.ulps = math::max(worst.ulps, ulps);
    if (!(nearest < 2 * kLeast))
      worst.relative =
          math::max(worst.relative, std::isnan(steps) ? ulps : ulps * (ulp / math::min(nearest, kLargest)));
  }
};

// Double precision is exact enough to judge floats, and quick enough to judge them all.
struct FloatSamples {
  using Real = float;
  bool base_two;
  long stride;
  EVERYPAIR_FUNCTION Sample<float> operator[](long k) const {
    const float x = __builtin_bit_cast(float, static_cast<unsigned>(k * stride));
    return Sample<float>::of(x, base_two ? std::exp2(double{x}) : std::exp(double{x}));
  }
};

struct DoubleSamples {
  using Real = double;
  const Sample<double>* samples;
  EVERYPAIR_FUNCTION Sample<double> operator[](long k) const { return samples[k]; }
};

// Random bits, which reach every magnitude; the whole range of results; small arguments; and the special values.
std::vector<Sample<double>> draw_doubles(bool base_two, long count) {
  std::mt19937_64 random(1);
  const double edge = base_two ? 1100 : 760;
  const double special[] = {0.0, -0.0, HUGE_VAL, -HUGE_VAL, NAN};
  std::vector<Sample<double>> samples(count);
  for (long k = 0; k < count; ++k) {
    double x = std::uniform_real_distribution<double>(-1, 1)(random) * (k % 2 == 0 ? edge : 4);
    if (k % 16 == 0) x = __builtin_bit_cast(double, random());
    if (k < std::ssize(special)) x = special[k];
    samples[k] = Sample<double>::of(x, base_two ? exp2l(x) : expl(x));
  }
  return samples;
}

template <class Samples, class... Methods>
struct JudgeShare {
  using Real = typename Samples::Real;
  using T = LaneType<Real>;
  Samples samples;
  long count;
  const Real* table;
  Errors* errors;

  template <class M>
  EVERYPAIR_FUNCTION void judge(const Sample<Real>* group, Errors& worst) const {
    Real values[kLaneCount<T>];
    for (int k = 0; k < kLaneCount<T>; ++k) values[k] = group[k].x;
    store(M::of(load<T>(values), table), values);
    for (int k = 0; k < kLaneCount<T>; ++k) {
      if (!(M::kNonpositive && group[k].x > 0)) group[k].judge(values[k], worst);
    }
  }

  EVERYPAIR_FUNCTION void operator()(int share) const {
    for (long first = long{share} * kLaneCount<T>; first < count; first += long{kShares} * kLaneCount<T>) {
      Sample<Real> group[kLaneCount<T>];
      for (int k = 0; k < kLaneCount<T>; ++k) group[k] = samples[math::min(first + k, count - 1)];
      Errors* worst = errors + share * sizeof...(Methods);
      (judge<Methods>(group, *worst++), ...);
    }
  }
};

template <class... Methods, class Samples>
void compare_on(Samples samples, long count) {
  using Real = typename Samples::Real;
  constexpr int kMethods = sizeof...(Methods);
  Buffer<Real> table(powers_of_two<Real>());
  Buffer<Errors> shares{std::vector<Errors>(kShares * kMethods)};
  const double rates[] = {pairs_per_second<Methods, Real>()...};
  run(kShares, false, JudgeShare<Samples, Methods...>{samples, count, table.data(), shares.data()});
  const auto errors = shares.read();
  const char* names[] = {Methods::kName...};
  for (int m = 0; m < kMethods; ++m) {
    Errors worst;
    for (std::size_t k = m; k < errors.size(); k += kMethods) {
      worst = {std::max(worst.ulps, errors[k].ulps), std::max(worst.relative, errors[k].relative)};
    }
    std::printf("%s\t%s\t%.4g\t%.4g\t%.3g\n", sizeof(Real) == 4 ? "single" : "double", names[m], rates[m], worst.ulps,
                worst.relative);
  }
}

template <class... Methods>
void compare(bool base_two, long stride) {
  compare_on<Methods...>(FloatSamples{base_two, stride}, (1L << 32) / stride);
  const long count = (1L << 24) / stride;
  Buffer<Sample<double>> samples(draw_doubles(base_two, count));
  compare_on<Methods...>(DoubleSamples{samples.data()}, count);
}

}  // namespace
}  // namespace everypair::bench

int main(int argc, char** argv) {
  using namespace everypair::bench;
  const long stride = argc > 1 ? std::stol(argv[1]) : 1;
  std::puts("precision\tmethod\tpairs_per_second\tulps\trelative");
  compare<Library, Polynomial, TableInMemory, Factored, Exp, ExpNonpositive, FastExp>(false, stride);
  compare<Exp2, Exp2Nonpositive, FastExp2Nonpositive>(true, stride);
}
