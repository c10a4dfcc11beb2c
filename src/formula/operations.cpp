// Names and values of the operations.
#include "everypair/formula/operations.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

constexpr auto kTypedFunctions = std::to_array<MathFunction>({
    {Op::select, "where", 3}, {Op::exp, "exp", 1},       {Op::expm1, "expm1", 1}, {Op::log, "log", 1},
    {Op::log1p, "log1p", 1},  {Op::log2, "log2", 1},     {Op::log10, "log10", 1}, {Op::sqrt, "sqrt", 1},
    {Op::rsqrt, "rsqrt", 1},  {Op::cbrt, "cbrt", 1},     {Op::hypot, "hypot", 2}, {Op::pow, "pow", 2},
    {Op::sin, "sin", 1},      {Op::cos, "cos", 1},       {Op::tan, "tan", 1},     {Op::asin, "asin", 1},
    {Op::acos, "acos", 1},    {Op::atan, "atan", 1},     {Op::atan2, "atan2", 2}, {Op::sinh, "sinh", 1},
    {Op::cosh, "cosh", 1},    {Op::tanh, "tanh", 1},     {Op::sinc, "sinc", 1},   {Op::erf, "erf", 1},
    {Op::erfc, "erfc", 1},    {Op::lgamma, "lgamma", 1}, {Op::abs, "abs", 1},     {Op::min, "min", 2},
    {Op::max, "max", 2},      {Op::mod, "mod", 2},       {Op::floor, "floor", 1}, {Op::ceil, "ceil", 1},
    {Op::round, "round", 1},  {Op::sign, "sign", 1},     {Op::step, "step", 1},
});

constexpr auto kGeneratedFunctions = std::to_array<MathFunction>({
    {Op::fma, "fma", 3},
    {Op::reciprocal, "reciprocal", 1},
    {Op::exp2, "exp2", 1},
    {Op::exp_nonpositive, "exp_nonpositive", 1},
    {Op::exp2_nonpositive, "exp2_nonpositive", 1},
});

template <class Real>
Real floored_remainder(Real a, Real b) {
  const Real rest = std::fmod(a, b);
  return std::copysign(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest, b);
}

}  // namespace

std::span<const MathFunction> formula_functions() { return kTypedFunctions; }

std::string_view function_name(Op op) {
  for (const auto functions : {formula_functions(), std::span<const MathFunction>(kGeneratedFunctions)}) {
    const auto found = std::ranges::find(functions, op, &MathFunction::op);
    if (found != functions.end()) return found->name;
  }
  return {};
}

std::string_view operator_symbol(Op op) {
  switch (op) {
    case Op::add: return "+";
    case Op::subtract: return "-";
    case Op::multiply: return "*";
    case Op::divide: return "/";
    case Op::less:
    case Op::roughly_less: return "<";
    case Op::less_equal: return "<=";
    case Op::equal: return "==";
    case Op::not_equal: return "!=";
    default: return {};
  }
}

template <class Real>
Real apply_operation(Op op, Real a, Real b, Real c) {
  switch (op) {
    case Op::negate: return -a;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::select: return a != 0 ? b : c;
    case Op::less:
    case Op::roughly_less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::both: return a != 0 && b != 0;
    case Op::either: return a != 0 || b != 0;
    case Op::opposite: return a == 0;
    case Op::exp:
    case Op::exp_nonpositive: return std::exp(a);
    case Op::exp2:
    case Op::exp2_nonpositive: return std::exp2(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log1p: return std::log1p(a);
    case Op::log2: return std::log2(a);
    case Op::log10: return std::log10(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::rsqrt: return 1 / std::sqrt(a);
    case Op::cbrt: return std::cbrt(a);
    case Op::hypot: return std::hypot(a, b);
    case Op::pow: return std::pow(a, b);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::atan2: return std::atan2(a, b);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::sinc: return a == 0 ? 1 : std::sin(a) / a;
    case Op::erf: return std::erf(a);
    case Op::erfc: return std::erfc(a);
    case Op::lgamma: return std::lgamma(a);
    case Op::abs: return std::abs(a);
    case Op::min: return std::isnan(b) ? b : std::min(a, b);
    case Op::max: return std::isnan(b) ? b : std::max(a, b);
    case Op::mod: return floored_remainder(a, b);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::round: return std::nearbyint(a);
    case Op::sign: return a > 0 ? 1 : a < 0 ? -1 : std::abs(a);
    case Op::step: return a >= 0 ? 1 : a < 0 ? 0 : a;
    case Op::fma: return std::fma(a, b, c);
    case Op::reciprocal: return 1 / a;
    default: fail("a leaf of a formula was taken for an operation");
  }
}

template double apply_operation(Op, double, double, double);
template long double apply_operation(Op, long double, long double, long double);

}  // namespace everypair::detail
