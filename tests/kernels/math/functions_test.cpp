// everypair::math against long double, on Lanes and in a Kokkos kernel.
#include "evaluate.hpp"
#include "support/catch.hpp"

namespace everypair::test {

MATH_FUNCTOR(Exp, math::exp(x));
MATH_FUNCTOR(Exp2, math::exp2(x));
MATH_FUNCTOR(ExpNonpositive, math::exp_nonpositive(x));
MATH_FUNCTOR(Exp2Nonpositive, math::exp2_nonpositive(x));
MATH_FUNCTOR(FastExp, math::fast::exp(x));
MATH_FUNCTOR(FastExp2, math::fast::exp2(x));
MATH_FUNCTOR(FastExpNonpositive, math::fast::exp_nonpositive(x));
MATH_FUNCTOR(FastExp2Nonpositive, math::fast::exp2_nonpositive(x));
MATH_FUNCTOR(Rsqrt, math::rsqrt(x));
MATH_FUNCTOR(FastRsqrt, math::fast::rsqrt(x));
MATH_FUNCTOR(FastSqrt, math::fast::sqrt(x));
MATH_FUNCTOR(FastReciprocal, math::fast::reciprocal(x));
MATH_FUNCTOR(Sqrt, math::sqrt(x));
MATH_FUNCTOR(Abs, math::abs(x));
MATH_FUNCTOR(Floor, math::floor(x));
MATH_FUNCTOR(Round, math::round(x));
MATH_FUNCTOR(MinWithZero, math::min(x, 0));
MATH_FUNCTOR(ZeroWithMax, math::max(0, x));
MATH_FUNCTOR(SquareError, math::fma(x, x, -(x* x)));
MATH_FUNCTOR(Branches, math::where(x > 1 || !(x >= -1), 7, math::sqrt(1 - math::abs(x)) * 0));
MATH_FUNCTOR(Expm1, math::expm1(x));
MATH_FUNCTOR(Log, math::log(x));
MATH_FUNCTOR(Log1p, math::log1p(x));
MATH_FUNCTOR(Pow, math::pow(x, 3));
MATH_FUNCTOR(Sin, math::sin(x));
MATH_FUNCTOR(Cos, math::cos(x));
MATH_FUNCTOR(Tan, math::tan(x));
MATH_FUNCTOR(Asin, math::asin(x));
MATH_FUNCTOR(Acos, math::acos(x));
MATH_FUNCTOR(Atan2, math::atan2(x, -2));
MATH_FUNCTOR(Tanh, math::tanh(x));
MATH_FUNCTOR(Sinc, math::sinc(x));
MATH_FUNCTOR(Erf, math::erf(x));
MATH_FUNCTOR(Erfc, math::erfc(x));
MATH_FUNCTOR(Atan, math::atan(x));
MATH_FUNCTOR(Sinh, math::sinh(x));
MATH_FUNCTOR(Cosh, math::cosh(x));
MATH_FUNCTOR(Log2, math::log2(x));
MATH_FUNCTOR(Log10, math::log10(x));
MATH_FUNCTOR(Cbrt, math::cbrt(x));
MATH_FUNCTOR(Lgamma, math::lgamma(x));
MATH_FUNCTOR(Ceil, math::ceil(x));
MATH_FUNCTOR(Sign, math::sign(x));
MATH_FUNCTOR(Step, math::step(x));
MATH_FUNCTOR(HypotWithThree, math::hypot(x, 3));
MATH_FUNCTOR(HypotWithItself, math::hypot(x, -x));
MATH_FUNCTOR(ModTenth, math::mod(x, 0.1F));
MATH_FUNCTOR(ModMinusThree, math::mod(x, -3));
MATH_FUNCTOR(SevenMod, math::mod(7, x));

namespace {

void check_below(const char* name, Worst found, double bound) {
  INFO(name << " is worst at " << found.at);
  CHECK(found.error <= bound);
}

template <class Function, class Real>
void check_ulps(const char* name, const std::vector<Real>& samples, Reference reference, double bound) {
  check_below(name, worst<Function>(samples, reference, ulps<Real>), bound);
}

template <class Function, class Real>
void check_fast(const char* name, const std::vector<Real>& samples, Reference reference) {
  check_below(name, worst<Function>(samples, reference, relative<Real>), sizeof(Real) == 4 ? 1e-5 : 1e-12);
}

// Over and past the whole range of results, closely at its ends. `unit` is the argument that gives 2.
template <class Real>
std::vector<Real> exp_samples(double unit) {
  using Limits = std::numeric_limits<Real>;
  const double top = Limits::max_exponent * unit;
  const double bottom = (Limits::min_exponent - Limits::digits) * unit;
  auto samples = every_magnitude<Real>();
  add_uniform(samples, 1.2 * bottom, 1.2 * top, 100'000);
  add_uniform(samples, -2, 2, 50'000);
  add_uniform(samples, top - 2, top + 2, 5'000);
  add_uniform(samples, bottom - 4, Limits::min_exponent * unit + 2, 20'000);
  samples.insert(samples.end(), {Limits::denorm_min(), -Limits::denorm_min()});
  return samples;
}

template <class Real>
std::vector<Real> nonpositive(std::vector<Real> samples) {
  std::erase_if(samples, [](Real x) { return x > 0; });
  return samples;
}

// As Python defines a % b, with the one rounding in Real.
template <class Real>
long double python_mod(long double a, long double b) {
  const auto rest = static_cast<Real>(fmodl(a, b));
  if (rest == 0) return copysignl(0, b);
  return (rest < 0) == (b < 0) ? rest : rest + static_cast<Real>(b);
}

}  // namespace

TEMPLATE_TEST_CASE("exp is within its bounds over the whole range", "", float, double) {
  const auto samples = exp_samples<TestType>(std::log(2.0));
  check_ulps<Exp>("exp", samples, expl, 1.5);
  check_ulps<ExpNonpositive>("exp_nonpositive", nonpositive(samples), expl, 1.5);
  check_fast<FastExp>("fast::exp", samples, expl);
  check_fast<FastExpNonpositive>("fast::exp_nonpositive", nonpositive(samples), expl);
}

TEMPLATE_TEST_CASE("exp2 is within its bounds over the whole range", "", float, double) {
  const auto samples = exp_samples<TestType>(1);
  check_ulps<Exp2>("exp2", samples, exp2l, 1.5);
  check_ulps<Exp2Nonpositive>("exp2_nonpositive", nonpositive(samples), exp2l, 1.5);
  check_fast<FastExp2>("fast::exp2", samples, exp2l);
  check_fast<FastExp2Nonpositive>("fast::exp2_nonpositive", nonpositive(samples), exp2l);
}

TEMPLATE_TEST_CASE("exp is exact at zero and at minus infinity", "", float, double) {
  const std::vector<TestType> samples = {0.0, -0.0, -std::numeric_limits<TestType>::infinity()};
  check_ulps<Exp>("exp", samples, expl, 0);
  check_ulps<Exp2Nonpositive>("exp2_nonpositive", samples, exp2l, 0);
  check_ulps<FastExp>("fast::exp", samples, expl, 0);
  check_ulps<FastExp2Nonpositive>("fast::exp2_nonpositive", samples, exp2l, 0);
}

TEST_CASE("exp rounds to the least subnormal number, then to zero") {
  check_ulps<Exp>("exp", std::vector{-745.0, -745.13, -745.14, -746.0}, expl, 0.5);
  check_ulps<ExpNonpositive>("exp_nonpositive", std::vector{-745.0, -745.13, -745.14, -746.0}, expl, 0.5);
  check_ulps<Exp>("exp", std::vector{-103.9F, -104.0F}, expl, 0.5);
}

TEMPLATE_TEST_CASE("roots and reciprocals are within their bounds at every magnitude", "", float, double) {
  auto samples = every_magnitude<TestType>();
  add_uniform(samples, 1, 4, 100'000);
  const Reference rsqrt = [](long double x) { return 1 / sqrtl(x); };
  check_ulps<Sqrt>("sqrt", samples, sqrtl, 0.5);
  check_ulps<Rsqrt>("rsqrt", samples, rsqrt, 2);
  check_fast<FastRsqrt>("fast::rsqrt", samples, rsqrt);
  check_fast<FastSqrt>("fast::sqrt", samples, sqrtl);
  check_fast<FastReciprocal>("fast::reciprocal", samples, [](long double x) { return 1 / x; });
}

TEMPLATE_TEST_CASE("rsqrt of a subnormal number is right or infinite", "", float, double) {
  using Limits = std::numeric_limits<TestType>;
  const std::vector<TestType> samples = {Limits::denorm_min(), Limits::min() / 3};
  for (const auto& got : {in_kernel<Rsqrt>(samples), on_host<Rsqrt>(samples), in_kernel<FastRsqrt>(samples),
                          on_host<FastRsqrt>(samples)}) {
    for (std::size_t k = 0; k < samples.size(); ++k) {
      CHECK((got[k] == Limits::infinity() || relative(got[k], 1 / sqrtl(samples[k])) < 1e-5));
    }
  }
}

TEMPLATE_TEST_CASE("the exact functions are exact", "", float, double) {
  auto samples = every_magnitude<TestType>();
  samples.insert(samples.end(), {2.5, -2.5, 3.5});
  check_ulps<Abs>("abs", samples, fabsl, 0);
  check_ulps<Floor>("floor", samples, floorl, 0);
  check_ulps<Round>("round", samples, rintl, 0);
  check_ulps<Ceil>("ceil", samples, ceill, 0);
  check_ulps<Sign>(
      "sign", samples, [](long double x) { return x == 0          ? 0
                                                  : std::isnan(x) ? x
                                                                  : copysignl(1, x); }, 0);
  check_ulps<Step>(
      "step", samples, [](long double x) { return std::isnan(x) ? x
                                                  : x < 0       ? 0
                                                                : 1; }, 0);
  check_ulps<MinWithZero>(
      "min", samples, [](long double x) { return std::min(x, 0.0L); }, 0);
  check_ulps<ZeroWithMax>(
      "max", samples, [](long double x) { return std::max(0.0L, x); }, 0);
  check_ulps<Branches>(
      "where", samples, [](long double x) { return std::abs(x) <= 1 ? 0.0L : 7.0L; }, 0);
  // (1 + u)^2 rounds to 1 + 2u, and only a fused multiply-add finds the rest.
  const std::vector<TestType> above_one = {1 + std::numeric_limits<TestType>::epsilon()};
  check_ulps<SquareError>(
      "fma", above_one, [](long double x) { return (x - 1) * (x - 1); }, 0);
}

TEMPLATE_TEST_CASE("each library function is the one that it names", "", float, double) {
  using Limits = std::numeric_limits<TestType>;
  std::vector<TestType> samples = {0, 1, -1, 1e-10, 1e10, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()};
  add_uniform(samples, -1, 1, 500);
  add_uniform(samples, -8, 8, 500);
  // The loosest bound that CUDA states for any of them.
  const double bound = 5;
  check_ulps<Expm1>("expm1", samples, expm1l, bound);
  check_ulps<Log>("log", samples, logl, bound);
  check_ulps<Log1p>("log1p", samples, log1pl, bound);
  check_ulps<Log1p>("log1p", std::vector{Limits::max(), TestType{0.5}}, log1pl, bound);
  check_ulps<Pow>(
      "pow", samples, [](long double x) { return x * x * x; }, bound);
  check_ulps<Sin>("sin", samples, sinl, bound);
  check_ulps<Cos>("cos", samples, cosl, bound);
  check_ulps<Tan>("tan", samples, tanl, bound);
  check_ulps<Asin>("asin", samples, asinl, bound);
  check_ulps<Acos>("acos", samples, acosl, bound);
  check_ulps<Atan2>(
      "atan2", samples, [](long double x) { return atan2l(x, -2); }, bound);
  check_ulps<Tanh>("tanh", samples, tanhl, bound);
  check_ulps<Sinc>(
      "sinc", samples, [](long double x) { return x == 0 ? 1 : sinl(x) / x; }, bound);
  check_ulps<Erf>("erf", samples, erfl, bound);
  check_ulps<Erfc>("erfc", samples, erfcl, bound);
}

TEMPLATE_TEST_CASE("mod is exact, with the sign of its divisor", "", float, double) {
  auto samples = every_magnitude<TestType>();
  add_uniform(samples, -100, 100, 2'000);
  for (int k = 1; k < 1000; ++k) {
    for (const TestType near_a_jump : {k * TestType{0.1F}, TestType{7} / k, TestType{3} * k}) {
      samples.insert(samples.end(), {near_a_jump, -near_a_jump, std::nextafter(near_a_jump, TestType{0})});
    }
  }
  check_ulps<ModTenth>(
      "mod(x, 0.1)", samples, [](long double x) { return python_mod<TestType>(x, 0.1F); }, 0);
  check_ulps<ModMinusThree>(
      "mod(x, -3)", samples, [](long double x) { return python_mod<TestType>(x, -3); }, 0);
  check_ulps<SevenMod>(
      "mod(7, x)", samples, [](long double x) { return python_mod<TestType>(7, x); }, 0);
}

TEMPLATE_TEST_CASE("library functions hold at every magnitude, up to where they overflow", "", float, double) {
  auto samples = every_magnitude<TestType>();
  const double overflow = std::log(std::numeric_limits<TestType>::max());
  add_uniform(samples, overflow - 3, overflow + 1, 500);
  add_uniform(samples, -overflow - 1, -overflow + 3, 500);
  add_uniform(samples, -12, 12, 5'000);
  const double bound = 4;
  check_ulps<Atan>("atan", samples, atanl, bound);
  check_ulps<Sinh>("sinh", samples, sinhl, bound);
  check_ulps<Cosh>("cosh", samples, coshl, bound);
  check_ulps<Log2>("log2", samples, log2l, bound);
  check_ulps<Log10>("log10", samples, log10l, bound);
  check_ulps<Cbrt>("cbrt", samples, cbrtl, bound);
  // At the largest number, an error of one place is already an overflow.
  auto below_largest = samples;
  std::erase_if(below_largest, [](TestType x) { return std::abs(x) == std::numeric_limits<TestType>::max(); });
  check_ulps<HypotWithThree>(
      "hypot(x, 3)", below_largest, [](long double x) { return sqrtl(x * x + 9); }, bound);
  check_ulps<HypotWithItself>(
      "hypot(x, -x)", samples, [](long double x) { return sqrtl(2 * x * x); }, bound);

  // Near its zeros, lgamma is good to the last places of 1 and not of itself.
  const auto ulps_from_one = [](TestType got, long double want) {
    if (!(std::abs(want) < 1)) return ulps(got, want);
    return std::isnan(got) ? HUGE_VAL
                           : static_cast<double>(std::abs(got - want) / std::numeric_limits<TestType>::epsilon());
  };
  check_below("lgamma", worst<Lgamma, TestType>(samples, lgammal, ulps_from_one), 16);
}

}  // namespace everypair::test
