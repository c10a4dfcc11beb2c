// Writes one statement for each node of the inner loop.
#include "everypair/formula/functor_writer.hpp"

#include <algorithm>
#include <cmath>

#include "everypair/core/fail.hpp"
#include "everypair/formula/inner_loop.hpp"
#include "everypair/formula/scaling.hpp"

namespace everypair::detail {
namespace {

bool has_fast_form(Op op) {
  return op == Op::exp || op == Op::sqrt || op == Op::rsqrt || op == Op::reciprocal || op >= Op::exp2;
}

std::string exp_form(Op op, bool fast) {
  return fmt::format("{}{}{}", fast ? "kExpFast" : "kExpAccurate",
                     op == Op::exp2 || op == Op::exp2_nonpositive ? " | kExpBaseTwo" : "",
                     op == Op::exp_nonpositive || op == Op::exp2_nonpositive ? " | kExpNonpositive" : "");
}

std::size_t place_in(NodeIds& list, NodeId id) {
  list.push_back(id);
  return list.size() - 1;
}

}  // namespace

FunctorWriter::FunctorWriter(FormulaProgram& program, Arithmetic arithmetic, const NodeIds& roots,
                             std::vector<bool> scaled)
    : program_(program),
      graph_(program.graph),
      arithmetic_(arithmetic),
      exact_(program.graph.decisive(roots)),
      scaled_(std::move(scaled)),
      names_(program.graph.size()) {}

std::string FunctorWriter::number(NodeId id) {
  compute(id);
  return computed_number(id);
}

std::string FunctorWriter::mask(NodeId id) {
  compute(id);
  return computed_mask(id);
}

void FunctorWriter::write(const std::string& statement) { body_ += "    " + statement + '\n'; }

std::string FunctorWriter::finish(const std::string& constants, const std::string& signature) {
  if (program_.parameters.empty()) program_.parameters.push_back(program_.graph.constant(0));
  return fmt::format("struct Functor {{\n  using Real = {};\n{}  Real parameters[{}];\n\n{} const {{\n{}  }}\n}};\n",
                     arithmetic_.single ? "float" : "double", constants, program_.parameters.size(), signature, body_);
}

void FunctorWriter::compute(NodeId root) {
  const auto pending = [&](NodeId id) { return is_computed(graph_[id]) && names_[id].empty(); };
  depth_first(graph_, root, pending, [&](NodeId id) {
    const Node node = graph_[id];
    if (node.op == Op::negate) {
      names_[id] = '-' + computed_number(node.slots[0]);
      return;
    }
    // The limit is on the regrouped program, for which the typed one only stands in.
    if (program_.operations == kMostOperations && !arithmetic_.as_typed) {
      refuse("the formula takes more than {} operations, with its derivatives; split it into several", kMostOperations);
    }
    names_[id] = fmt::format("v{}", program_.operations++);
    write(fmt::format("const {} {} = {};", is_condition(node.op) ? "auto" : "T", names_[id], expression(id)));
  });
}

std::string FunctorWriter::expression(NodeId id) {
  const Node node = graph_[id];
  if (node.op == Op::min || node.op == Op::max) return extreme(node);
  std::vector<std::string> operands;
  for (const NodeId operand : node.operands()) {
    const bool is_mask = takes_mask(node.op, static_cast<int>(operands.size()));
    operands.push_back(is_mask ? computed_mask(operand) : computed_number(operand));
  }
  const bool scaled = !scaled_.empty() && scaled_[id];
  for (int slot = 0; scaled && slot < std::ssize(operands); ++slot) {
    if (scales_operand(node, slot, scaled_)) operands[slot] = "kScale<T> * " + operands[slot];
  }

  if (node.op == Op::opposite) return '!' + operands[0];
  if (is_logical(node.op)) return operands[0] + (node.op == Op::both ? " && " : " || ") + operands[1];
  if (const std::string_view symbol = operator_symbol(node.op); !symbol.empty()) {
    return fmt::format("{} {} {}", operands[0], symbol, operands[1]);
  }
  const bool fast = arithmetic_.fast && has_fast_form(node.op) && !exact_[id];
  if (scaled && is_exponential(node.op)) return fmt::format("scaled_exp<{}>({})", exp_form(node.op, fast), operands[0]);
  if (node.op == Op::reciprocal && !fast) return "T(1.0) / " + operands[0];
  std::string call = fmt::format("math::{}{}({}", fast ? "fast::" : "", function_name(node.op), operands[0]);
  for (std::size_t n = 1; n < operands.size(); ++n) call += ", " + operands[n];
  return call + ')';
}

// A formula's min and max pass on NaN from either side, and those of math from the first alone.
std::string FunctorWriter::extreme(const Node& node) {
  const int first = is_plain_number(graph_[node.slots[0]]) ? 1 : 0;
  const std::string a = computed_number(node.slots[first]);
  const std::string b = computed_number(node.slots[1 - first]);
  std::string call = fmt::format("math::{}({}, {})", function_name(node.op), a, b);
  if (is_plain_number(graph_[node.slots[1 - first]])) return call;
  return fmt::format("math::where({0} == {0}, {1}, {0})", b, call);
}

std::string FunctorWriter::read(NodeId id) {
  const Node node = graph_[id];
  if (node.op == Op::constant && std::isfinite(node.value)) {
    const std::string digits = fmt::format("{}", node.value);
    return "T(" + digits + (digits.find_first_of(".e") == std::string::npos ? ".0)" : ")");
  }
  if (node.op == Op::negate && node.stage != Stage::uniform) return '-' + computed_number(node.slots[0]);
  switch (node.stage) {
    case Stage::uniform: return fmt::format("T(parameters[{}])", place_in(program_.parameters, id));
    case Stage::row_i: return fmt::format("i[{}]", place_in(program_.terms_i, id));
    case Stage::row_j: return fmt::format("j[{}]", place_in(program_.terms_j, id));
    default: return fmt::format("in[{}]", place_in(program_.inputs, id));
  }
}

std::string FunctorWriter::computed_number(NodeId id) {
  if (names_[id].empty()) names_[id] = read(id);
  if (is_computed(graph_[id]) && is_condition(graph_[id].op)) return "math::where(" + names_[id] + ", T(1.0), T(0.0))";
  return names_[id];
}

std::string FunctorWriter::computed_mask(NodeId id) {
  return is_computed(graph_[id]) ? names_[id] : '(' + computed_number(id) + " != T(0.0))";
}

}  // namespace everypair::detail
