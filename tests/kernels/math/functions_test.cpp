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

}  // namespace everypair::test
