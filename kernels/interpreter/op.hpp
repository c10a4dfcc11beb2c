// The operations of a formula, in its graph and in its bytecode.
#pragma once
#include <cstdint>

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

}  // namespace everypair::detail
