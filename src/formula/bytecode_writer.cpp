// Writes an instruction for each node of the inner loop, each to a value of its own, joins pairs of them, and
// gives the values registers by a linear scan. A sign is carried along until an operation can take it at no cost.
#include "everypair/formula/bytecode_writer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "everypair/formula/inner_loop.hpp"
#include "everypair/formula/scaling.hpp"

namespace everypair::detail {
namespace {

class BytecodeWriter {
 public:
  // `read` are the nodes that the first ports hold. `scaled` is as for a FunctorWriter.
  BytecodeWriter(const FormulaProgram& program, const Array& functor, const NodeIds& read, int ports,
                 const NodeIds& roots, std::vector<bool> scaled = {})
      : program_(program),
        graph_(program.graph),
        exact_(graph_.decisive(roots)),
        scaled_(std::move(scaled)),
        operands_(graph_.size()),
        values_(ports) {
    routine_.ports = ports;
    for (int port = 0; port < std::ssize(read); ++port) operands_[read[port]] = {port};
    for (std::size_t k = 0; k < program.parameters.size(); ++k) {
      const bool single = program.arithmetic.single;
      operands_[program.parameters[k]] = {
          uniform(single ? functor.as<const float>()[k] : functor.as<const double>()[k])};
    }
  }

  void keep_only(NodeId condition) {
    compute(condition);
    routine_.kept = mask(condition);
  }

  // `needed` is from `needed_by_operations`.
  void give(int channel, bool to_row, NodeId id, const std::vector<bool>& needed) {
    const NodeId product = fused_product(graph_, id, needed);
    const auto computed = [&](NodeId node) {
      compute(node);
      return number(node);
    };
    Operand a = computed(product == kNoNode ? id : graph_[product].slots[0]);
    const Operand b = product == kNoNode ? Operand{uniform(1)} : computed(graph_[product].slots[1]);
    if (product != kNoNode && product != id) a.negative = !a.negative;
    if (!scaled_.empty() && !scaled_[id]) a = times_scale(a);

    std::vector<Share>& shares = routine_.shares;
    const bool joins = !shares.empty() && shares.back().channel == channel && shares.back().factors[0] == a.value &&
                       shares.back().factors[1] == b.value;
    if (!joins) shares.push_back({channel, {a.value, b.value}});
    (to_row ? shares.back().row_sign : shares.back().column_sign) = a.negative == b.negative ? 1 : -1;
  }

  void output(int port, NodeId id) {
    compute(id);
    const int value = with_sign(number(id));
    if (value >= routine_.ports && values_[value].slot < 0 && !values_[value].uniform) {
      values_[value].slot = port;
    } else {
      values_[emit({.op = Op::input, .operands = {value}})].slot = port;
    }
  }

  Routine finish() {
    join_arithmetic(use_counts());
    const std::vector<int> uses = use_counts();
    for (int value = 0; value < routine_.ports; ++value) values_[value].slot = value;
    for (std::size_t n = 0; n < values_.size(); ++n) {
      Value& value = values_[n];
      if (!value.uniform || uses[n] == 0) continue;
      value.slot = routine_.ports + static_cast<int>(routine_.uniforms.size());
      routine_.uniforms.push_back(*value.uniform);
    }
    allocate_registers(uses);
    return std::move(routine_);
  }

 private:
  struct Operand {
    int value = -1;
    bool negative = false;
  };

  struct Value {
    std::optional<double> uniform;
    int negated = -1;  // the value that is its negation
    int slot = -1;
  };

  int uniform(double number) {
    const auto [place, added] = uniforms_.try_emplace(std::bit_cast<std::uint64_t>(number), std::ssize(values_));
    if (added) values_.push_back({number});
    return place->second;
  }

  int emit(Instruction instruction) {
    instruction.to = static_cast<int>(values_.size());
    values_.emplace_back();
    routine_.instructions.push_back(instruction);
    return instruction.to;
  }

  int with_sign(Operand operand) {
    if (!operand.negative) return operand.value;
    if (values_[operand.value].negated < 0) {
      const int negated = emit({.op = Op::negate, .operands = {operand.value}});
      values_[operand.value].negated = negated;
    }
    return values_[operand.value].negated;
  }

  Operand times_scale(Operand operand) {
    return {emit({.op = Op::input, .scaled = true, .operands = {operand.value}}), operand.negative};
  }

  Operand number(NodeId id) {
    const Node node = graph_[id];
    if (node.op == Op::constant && operands_[id].value < 0) return {uniform(node.value)};
    if (node.op == Op::negate && node.stage != Stage::uniform) {
      const Operand size = number(node.slots[0]);
      return {size.value, !size.negative};
    }
    if (!is_computed(graph_[id]) || !is_condition(node.op)) return operands_[id];
    return {emit({.op = Op::select, .operands = {operands_[id].value, uniform(1), uniform(0)}})};
  }

  int mask(NodeId id) {
    if (is_computed(graph_[id])) return operands_[id].value;
    return emit({.op = Op::not_equal, .operands = {number(id).value, uniform(0)}});
  }

  void compute(NodeId root) {
    const auto pending = [&](NodeId id) { return is_computed(graph_[id]) && operands_[id].value < 0; };
    depth_first(graph_, root, pending,
                [&](NodeId id) { operands_[id] = {graph_[id].op == Op::negate ? 0 : emit(instruction_of(id))}; });
  }

  Instruction instruction_of(NodeId id) {
    const Node node = graph_[id];
    const bool scaled = !scaled_.empty() && scaled_[id];
    Operand operands[3]{{0}, {0}, {0}};
    for (int slot = 0; slot < std::ssize(node.operands()); ++slot) {
      operands[slot] = takes_mask(node.op, slot) ? Operand{mask(node.slots[slot])} : number(node.slots[slot]);
      if (scaled && scales_operand(node, slot, scaled_)) operands[slot] = times_scale(operands[slot]);
    }
    auto& [a, b, c] = operands;
    Instruction instruction{.op = node.op, .fast = program_.arithmetic.fast && !exact_[id], .scaled = scaled};
    if (node.op == Op::min || node.op == Op::max) {
      if (is_plain_number(graph_[node.slots[0]])) std::swap(a, b);
    } else if (node.op == Op::fma) {
      instruction.negates_product = std::exchange(a.negative, false) != std::exchange(b.negative, false);
      instruction.negates_addend = std::exchange(c.negative, false);
    } else if (node.op == Op::add || node.op == Op::subtract) {
      if (node.op == Op::subtract) b.negative = !b.negative;
      if (a.negative && !b.negative) std::swap(a, b);
      instruction.op = std::exchange(b.negative, false) ? Op::subtract : Op::add;
    }
    for (int slot = 0; slot < 3; ++slot) instruction.operands[slot] = with_sign(operands[slot]);
    return instruction;
  }

  // What the caller reads after the last instruction counts too.
  std::vector<int> use_counts() const {
    std::vector<int> uses(values_.size());
    for (const Instruction& instruction : routine_.instructions) {
      for (const int value : instruction.operands) ++uses[value];
      if (values_[instruction.to].slot >= 0) ++uses[instruction.to];
    }
    if (routine_.kept) ++uses[*routine_.kept];
    for (const Share& share : routine_.shares) {
      for (const int factor : share.factors) ++uses[factor];
    }
    return uses;
  }

  // Makes one instruction of two where the second alone needs the result of the first.
  void join_arithmetic(const std::vector<int>& uses) {
    std::vector<Instruction>& instructions = routine_.instructions;
    std::vector<const Instruction*> makers(values_.size());  // that may yet be joined
    std::vector<bool> absorbed(values_.size());
    for (Instruction& second : instructions) {
      const auto [a, b, c] = second.operands;
      const auto join = [&](int value, int wanted_uses, Then then, int other) {
        const Instruction* first = makers[value];
        if (first == nullptr || uses[value] != wanted_uses) return false;
        absorbed[value] = true;
        second = {.op = first->op,
                  .then = then,
                  .to = second.to,
                  .operands = {first->operands[0], first->operands[1], other}};
        return true;
      };
      if (second.op == Op::fma && a == b && !second.negates_product && !second.negates_addend) {
        join(a, 2, Then::add_square, c);
      } else if (second.op == Op::multiply && a == b) {
        if (!join(a, 2, Then::square, 0)) makers[second.to] = &second;
      } else if (second.op == Op::add || second.op == Op::subtract || second.op == Op::multiply) {
        const Then then = second.op == Op::add        ? Then::add
                          : second.op == Op::subtract ? Then::subtract
                                                      : Then::multiply;
        const Then reversed = then == Then::subtract ? Then::subtract_from : then;
        if (!join(a, 1, then, b) && !join(b, 1, reversed, a)) makers[second.to] = &second;
      }
    }
    std::erase_if(instructions, [&](const Instruction& instruction) { return absorbed[instruction.to]; });
  }

  // A result may take the register of its own operand.
  void allocate_registers(std::vector<int> uses) {
    const int first = routine_.ports + static_cast<int>(routine_.uniforms.size());
    std::vector<int> unused;
    for (int n = 0; n < std::ssize(routine_.instructions); ++n) {
      Instruction& instruction = routine_.instructions[n];
      for (int& operand : instruction.operands) {
        const int slot = values_[operand].slot;
        if (--uses[operand] == 0 && slot >= first) unused.push_back(slot);
        operand = slot;
      }
      if (instruction.to == routine_.kept) routine_.deciding = n + 1;
      int& slot = values_[instruction.to].slot;
      if (slot < 0) {
        if (unused.empty()) unused.push_back(first + routine_.registers++);
        slot = unused.back();
        unused.pop_back();
      }
      instruction.to = slot;
    }
    if (routine_.kept) routine_.kept = values_[*routine_.kept].slot;
    for (Share& share : routine_.shares) {
      for (int& factor : share.factors) factor = values_[factor].slot;
    }
  }

  const FormulaProgram& program_;
  const Graph& graph_;
  std::vector<bool> exact_;  // even in fast math
  std::vector<bool> scaled_;
  std::vector<Operand> operands_;  // of the nodes
  std::vector<Value> values_;      // the ports come first
  std::map<std::uint64_t, int> uniforms_;
  Routine routine_;
};

}  // namespace

Bytecode pair_bytecode(const FormulaProgram& program, const Array& functor) {
  NodeIds roots = program.results;
  roots.push_back(program.kept);
  std::erase(roots, kNoNode);
  NodeIds terms = program.terms_i;
  terms.insert(terms.end(), program.terms_j.begin(), program.terms_j.end());
  terms.insert(terms.end(), program.inputs.begin(), program.inputs.end());
  const std::vector<bool> needed = needed_by_operations(program.graph, roots);
  const auto routine = [&](std::vector<bool> scaled) {
    BytecodeWriter writer(program, functor, terms, static_cast<int>(terms.size()), roots, std::move(scaled));
    if (program.kept != kNoNode) writer.keep_only(program.kept);
    for (int n = 0; n < std::ssize(program.results); ++n) {
      if (program.results[n] != kNoNode) writer.give(n / 2, n % 2 == 0, program.results[n], needed);
    }
    return writer.finish();
  };
  Bytecode code{.single = program.arithmetic.single,
                .first_ports = static_cast<int>(program.terms_i.size()),
                .measured_ports = static_cast<int>(program.inputs.size()),
                .channels = static_cast<int>(program.results.size() / 2),
                .plain = routine({})};
  if (!program.source.scaled_functor.empty()) code.scaled = routine(scaled_nodes(program.graph, roots));
  return code;
}

Bytecode row_bytecode(const FormulaProgram& program, const Array& functor) {
  const auto inputs = static_cast<int>(program.inputs.size());
  const auto outputs = static_cast<int>(program.results.size());
  BytecodeWriter writer(program, functor, program.inputs, inputs + outputs, program.results);
  for (int k = 0; k < outputs; ++k) writer.output(inputs + k, program.results[k]);
  return {.single = program.arithmetic.single, .first_ports = inputs, .plain = writer.finish()};
}

}  // namespace everypair::detail
