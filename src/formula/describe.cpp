// Prints terms back as formulas.
#include "everypair/formula/describe.hpp"

#include <fmt/ranges.h>

namespace everypair::detail {
namespace {

class TermPrinter {
 public:
  TermPrinter(const Graph& graph, const std::vector<std::string>& inputs, const std::vector<std::string>& parameters)
      : graph_(graph), inputs_(inputs), parameters_(parameters), texts_(graph.size()) {}

  const std::string& operator()(NodeId term) {
    // Shared nodes are written out at each use, which could double the length with every level.
    constexpr std::size_t kLongest = 200;
    for (const NodeId id : graph_.reachable({term})) {
      texts_[id] = text_of(graph_[id]);
      if (texts_[id].size() > kLongest) texts_[id] = "...";
    }
    return texts_[term];
  }

 private:
  std::string bracketed(NodeId id) const {
    const Op op = graph_[id].op;
    const bool plain = is_leaf(op) || (!function_name(op).empty() && op != Op::reciprocal && op != Op::pow);
    return plain ? texts_[id] : '(' + texts_[id] + ')';
  }

  std::string text_of(const Node& node) const {
    switch (node.op) {
      case Op::constant: return fmt::format("{}", node.value);
      case Op::parameter: return parameters_[node.index];
      case Op::input: return inputs_[node.index];
      case Op::input_i: return inputs_[node.index] + "_i";
      case Op::input_j: return inputs_[node.index] + "_j";
      case Op::negate: return '-' + bracketed(node.slots[0]);
      case Op::opposite: return "not " + bracketed(node.slots[0]);
      case Op::reciprocal: return "1 / " + bracketed(node.slots[0]);
      case Op::pow: return bracketed(node.slots[0]) + '^' + bracketed(node.slots[1]);
      default: break;
    }
    if (function_name(node.op).empty()) {
      const std::string_view symbol = node.op == Op::both     ? "and"
                                      : node.op == Op::either ? "or"
                                                              : operator_symbol(node.op);
      return fmt::format("{} {} {}", bracketed(node.slots[0]), symbol, bracketed(node.slots[1]));
    }
    std::vector<std::string> arguments;
    for (const NodeId operand : node.operands()) arguments.push_back(texts_[operand]);
    return fmt::format("{}({})", function_name(node.op), fmt::join(arguments, ", "));
  }

  const Graph& graph_;
  const std::vector<std::string>& inputs_;
  const std::vector<std::string>& parameters_;
  std::vector<std::string> texts_;
};

}  // namespace

std::string describe_program(const FormulaProgram& program, const std::vector<std::string>& inputs,
                             const std::vector<std::string>& parameters) {
  TermPrinter print(program.graph, inputs, parameters);
  std::string text;
  for (const auto& [array, terms] : {std::pair{"parameters", &program.parameters},
                                     {"in", &program.inputs},
                                     {"i", &program.terms_i},
                                     {"j", &program.terms_j}}) {
    for (std::size_t n = 0; n < terms->size(); ++n)
      text += fmt::format("// {}[{}] = {}\n", array, n, print((*terms)[n]));
  }
  for (const Requirement& required : program.required) {
    text +=
        fmt::format("// used where {} is within [{:g}, {:g}]\n", print(required.term), required.least, required.most);
  }
  return text + program.source.functor;
}

}  // namespace everypair::detail
