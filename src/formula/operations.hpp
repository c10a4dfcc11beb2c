// The operations of an expression graph, and what each gives on the host.
#pragma once
#include <cstdint>
#include <span>
#include <string_view>

namespace everypair::detail {

enum class Op : std::uint8_t {
  // Leaves.
  constant,
  name,          // of a formula that is not yet bound
  parameter,     // the same for all rows
  input,         // a column, in a formula of one row
  input_i,       // a column at row i
  input_j,       // a column at row j
  displacement,  // along one axis, from j to i
  r2,

  negate,
  add,
  subtract,
  multiply,
  divide,
  select,

  // These give 0 or 1.
  less,
  less_equal,
  equal,
  not_equal,
  roughly_less,  // where rounding may decide either way, as between the branches of a derivative
  both,
  either,
  opposite,

  exp,
  expm1,
  log,
  log1p,
  log2,
  log10,
  sqrt,
  rsqrt,
  cbrt,
  hypot,
  pow,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  atan2,
  sinh,
  cosh,
  tanh,
  sinc,
  erf,
  erfc,
  lgamma,
  abs,
  min,
  max,
  mod,

  // These are constant between their jumps.
  floor,
  ceil,
  round,
  sign,
  step,

  // Users cannot type these.
  fma,
  reciprocal,
  exp2,
  exp_nonpositive,
  exp2_nonpositive,
};

constexpr bool is_leaf(Op op) { return op < Op::negate; }
constexpr bool is_condition(Op op) { return op >= Op::less && op <= Op::opposite; }
constexpr bool is_staircase(Op op) { return op >= Op::floor && op <= Op::step; }

struct MathFunction {
  Op op;
  std::string_view name;  // in formulas and in everypair::math alike
  int arguments;
};

// Those that a formula may call.
std::span<const MathFunction> formula_functions();

// Empty for leaves and operators.
std::string_view function_name(Op op);

// Of arithmetic and comparisons, as formulas and C++ both write them; else empty.
std::string_view operator_symbol(Op op);

// For double and long double.
template <class Real>
Real apply_operation(Op op, Real a, Real b, Real c);

}  // namespace everypair::detail
