// The names and kinds of the operations of an expression graph, and what each gives on the host.
#pragma once
#include <span>
#include <string_view>

#include "everypair/kernels/interpreter/op.hpp"

namespace everypair::detail {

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
