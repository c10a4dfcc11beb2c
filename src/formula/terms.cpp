// A small interpreter, which takes rows in blocks.
#include "everypair/formula/terms.hpp"

#include <algorithm>

#include "everypair/core/row_runs.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kInterpretedRows = 64;
using RowBlock = std::array<double, kInterpretedRows>;

const Array* input_of(const Node& node, const LeafValues& values) {
  if (node.op == Op::input_i || node.op == Op::input) return &values.inputs_i[node.index];
  return node.op == Op::input_j ? &values.inputs_j[node.index] : nullptr;
}

void load_leaf(const Node& node, const LeafValues& values, std::int64_t first, std::int64_t count, RowBlock& block) {
  const Array* input = input_of(node, values);
  if (input == nullptr) return block.fill(node.op == Op::constant ? node.value : values.parameters[node.index]);
  const auto column = input->as<const double>();
  if (column.size() == 1) return block.fill(column[0]);
  std::copy_n(column.begin() + first, count, block.begin());
}

// Of the last of `ids`, which are all that it needs.
void evaluate_run(const Graph& graph, const NodeIds& ids, const LeafValues& values, std::int64_t first,
                  std::int64_t end, const Array& result) {
  std::vector<RowBlock> blocks(ids.size());
  const auto block_of = [&](NodeId id) -> RowBlock& { return blocks[std::ranges::lower_bound(ids, id) - ids.begin()]; };
  for (; first < end; first += kInterpretedRows) {
    const std::int64_t count = std::min(kInterpretedRows, end - first);
    for (const NodeId id : ids) {
      const Node node = graph[id];
      RowBlock& block = block_of(id);
      if (is_leaf(node.op)) {
        load_leaf(node, values, first, count, block);
        continue;
      }
      // A missing operand finds the first block, whose values go unused.
      const RowBlock& a = block_of(node.slots[0]);
      const RowBlock& b = block_of(node.slots[1]);
      const RowBlock& c = block_of(node.slots[2]);
      for (std::int64_t n = 0; n < count; ++n) block[n] = apply_operation(node.op, a[n], b[n], c[n]);
    }
    if (result.type() == Type::f32) {
      std::copy_n(blocks.back().begin(), count, result.as<float>().begin() + first);
    } else {
      std::copy_n(blocks.back().begin(), count, result.as<double>().begin() + first);
    }
  }
}

}  // namespace

Array evaluate_term(const Graph& graph, NodeId term, const LeafValues& values, Type type) {
  if (const Array* input = input_of(graph[term], values); input != nullptr && type == Type::f64) return *input;

  const NodeIds ids = graph.reachable({term});
  std::int64_t rows = 1;
  for (const NodeId id : ids) {
    if (const Array* input = input_of(graph[id], values)) rows = std::max(rows, input->size());
  }
  Array result(type, rows);
  for_row_runs(rows,
               [&](std::int64_t first, std::int64_t end) { evaluate_run(graph, ids, values, first, end, result); });
  return result;
}

Array functor_of(const FormulaProgram& program, const LeafValues& values, Type type) {
  std::vector<double> members;
  members.reserve(program.parameters.size());
  for (const NodeId term : program.parameters) {
    members.push_back(evaluate_term(program.graph, term, values, Type::f64).as<double>()[0]);
  }
  return type == Type::f32 ? Array(std::vector<float>(members.begin(), members.end())) : Array(std::move(members));
}

bool meets_requirements(const FormulaProgram& program, const LeafValues& values) {
  return std::ranges::all_of(program.required, [&](const Requirement& required) {
    const Array term = evaluate_term(program.graph, required.term, values, Type::f64);
    return std::ranges::none_of(term.as<double>(), [&](double x) { return x < required.least || x > required.most; });
  });
}

}  // namespace everypair::detail
