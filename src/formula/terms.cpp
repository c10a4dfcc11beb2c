// A small interpreter, which takes rows in blocks.
#include "everypair/formula/terms.hpp"

#include <algorithm>
#include <map>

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

bool lies_on_device(const Array* input) { return input != nullptr && input->place() == Place::device; }

// Those of `ids` that change with an input on the device.
NodeIds nodes_on_device(const Graph& graph, const NodeIds& ids, const LeafValues& values) {
  NodeIds found;
  const auto is_found = [&](NodeId id) { return std::ranges::binary_search(found, id); };
  for (const NodeId id : ids) {
    const Node node = graph[id];
    if (lies_on_device(input_of(node, values)) || std::ranges::any_of(node.operands(), is_found)) found.push_back(id);
  }
  return found;
}

// Of the last of those nodes. Each takes a launch and a column.
Array evaluate_by_device(const Graph& graph, const NodeIds& on_device, const LeafValues& values, Type type) {
  constexpr std::size_t kMostNodes = 32;
  const auto suits = [&](NodeId id) { return is_leaf(graph[id].op) || DeviceColumns::can_apply(graph[id].op); };
  if (on_device.size() > kMostNodes || !std::ranges::all_of(on_device, suits)) {
    LeafValues copies = values;
    for (const NodeId id : on_device) {
      const Node node = graph[id];
      if (!is_leaf(node.op)) continue;
      Array& input = (node.op == Op::input_j ? copies.inputs_j : copies.inputs_i)[node.index];
      input = values.device->on_host(input);
    }
    return evaluate_term(graph, on_device.back(), copies, type);
  }
  std::map<NodeId, Array> known;
  for (const NodeId id : on_device) {
    const Node node = graph[id];
    std::array<Array, 3> operands;
    std::ranges::transform(node.operands(), operands.begin(), [&](NodeId operand) {
      return known.contains(operand) ? known[operand] : evaluate_term(graph, operand, values, Type::f64);
    });
    known[id] = is_leaf(node.op) ? *input_of(node, values) : values.device->apply(node.op, operands, Type::f64);
  }
  return values.device->apply(Op::input, {known[on_device.back()]}, type);
}

}  // namespace

LeafValues LeafValues::on_host() const {
  LeafValues copies{parameters, inputs_i, inputs_j};
  for (std::vector<Array>* inputs : {&copies.inputs_i, &copies.inputs_j}) {
    for (Array& input : *inputs) input = lies_on_device(&input) ? device->on_host(input) : input;
  }
  return copies;
}

ColumnFacts LeafValues::facts_of(const Array& column) const {
  if (lies_on_device(&column)) return device->facts_of(column);
  const auto of_run = [&](std::int64_t first, std::int64_t end) {
    ColumnFacts facts;
    for (const double value : column.as<const double>().subspan(first, end - first)) facts.add(value);
    return facts;
  };
  ColumnFacts whole;
  for (const ColumnFacts& run : map_row_runs(column.size(), of_run)) whole.add(run);
  return whole;
}

Array evaluate_term(const Graph& graph, NodeId term, const LeafValues& values, Type type) {
  const Array* const plain = input_of(graph[term], values);
  if (plain != nullptr && plain->type() == type) return *plain;

  const NodeIds ids = graph.reachable({term});
  if (const NodeIds on_device = values.device ? nodes_on_device(graph, ids, values) : NodeIds{}; !on_device.empty()) {
    return evaluate_by_device(graph, on_device, values, type);
  }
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
    Array term = evaluate_term(program.graph, required.term, values, Type::f64);
    if (lies_on_device(&term)) {
      const ColumnFacts facts = values.facts_of(term);
      if (facts.is_finite) return facts.low >= required.least && facts.high <= required.most;
      term = values.device->on_host(term);
    }
    return std::ranges::none_of(term.as<double>(), [&](double x) { return x < required.least || x > required.most; });
  });
}

}  // namespace everypair::detail
