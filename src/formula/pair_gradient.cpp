// The derivatives of a pair's terms by the columns of its two rows.
#include <algorithm>

#include "everypair/formula/pair_channels.hpp"

namespace everypair::detail {
namespace {

// Where r is 0, its derivative is 0. That takes a selection, unless no root of r2 is taken or the value is lost anyway.
bool needs_guard_at_zero(const Graph& graph, NodeId output) {
  enum class AtZero : std::uint8_t { unknown, zero, not_finite };
  std::vector<AtZero> values(graph.size(), AtZero::unknown);
  bool has_root = false;
  for (const NodeId id : graph.reachable({output})) {
    const Node node = graph[id];
    if (node.op == Op::r2) values[id] = AtZero::zero;
    if (is_leaf(node.op)) continue;
    const AtZero a = values[node.slots[0]];
    const AtZero b = node.slots[1] == kNoNode ? AtZero::unknown : values[node.slots[1]];
    const double exponent = node.op == Op::pow ? graph[node.slots[1]].value : 0;
    const bool root = node.op == Op::sqrt || node.op == Op::cbrt;
    has_root |= a == AtZero::zero && (root || (node.op == Op::pow && !graph.whole_exponent(id)));

    const bool arithmetic = node.op == Op::add || node.op == Op::subtract || node.op == Op::multiply;
    const bool inverts_zero =
        (a == AtZero::zero && (node.op == Op::rsqrt || exponent < 0)) || (b == AtZero::zero && node.op == Op::divide);
    if (inverts_zero || (arithmetic && (a == AtZero::not_finite || b == AtZero::not_finite))) {
      values[id] = AtZero::not_finite;
    } else if (node.op == Op::negate || root || node.op == Op::divide || exponent > 0) {
      // A zero here may be NaN instead, whose inverse is no more finite.
      values[id] = a;
    } else if (node.op == Op::multiply && (a == AtZero::zero || b == AtZero::zero)) {
      values[id] = AtZero::zero;
    }
  }
  return has_root && values[output] != AtZero::not_finite;
}

// r, and its softened forms such as sqrt(r2 + eps^2).
NodeIds lengths_in(const Graph& graph, NodeId output) {
  NodeIds lengths = graph.reachable({output});
  std::erase_if(lengths, [&](NodeId id) {
    if (graph[id].op != Op::sqrt) return true;
    const Node square = graph[graph[id].slots[0]];
    const auto is_softened = [&](int slot) {
      return graph[square.slots[slot]].op == Op::r2 && graph[square.slots[1 - slot]].stage == Stage::uniform;
    };
    return square.op != Op::r2 && !(square.op == Op::add && (is_softened(0) || is_softened(1)));
  });
  return lengths;
}

}  // namespace

// All axes share the derivative by r2. That is a force over a length, and may leave the range where the force does not;
// so a formula as typed takes the derivative by r, times dx / r.
std::vector<Channel> gradient_channels(Graph& graph, NodeId share, const std::vector<int>& inputs,
                                       const PairRequest& request) {
  NodeIds variables;
  for (const int input : inputs) {
    for (const Op op : {Op::input_i, Op::input_j, Op::displacement}) variables.push_back(graph.leaf(op, input));
  }
  const NodeIds lengths = request.arithmetic.as_typed ? lengths_in(graph, share) : NodeIds{};
  variables.insert(variables.end(), lengths.begin(), lengths.end());
  if (request.loops_over_axes) variables.push_back(graph.leaf(Op::input, kDotInput));
  const NodeId r2 = graph.leaf(Op::r2);
  variables.push_back(r2);
  const NodeIds derivatives = differentiate(graph, share, variables);

  const NodeId by_dot = request.loops_over_axes ? derivatives[derivatives.size() - 2] : kNoNode;
  NodeId radial = derivatives.back();
  if (radial != kNoNode && needs_guard_at_zero(graph, share)) {
    const NodeId zero = graph.constant(0);
    radial = graph.make(Op::select, graph.make(Op::equal, r2, zero), zero, radial);
  }
  const auto plus = [&](NodeId a, NodeId b) { return add_nodes(graph, a, b); };

  std::vector<Channel> channels;
  for (std::size_t n = 0; n < inputs.size(); ++n) {
    NodeId along = derivatives[3 * n + 2];
    const bool is_axis = inputs[n] < request.dimensions;
    if (is_axis && radial != kNoNode) along = plus(along, graph.make(Op::multiply, radial, variables[3 * n + 2]));
    for (std::size_t k = 0; is_axis && k < lengths.size(); ++k) {
      const NodeId by_length = derivatives[3 * inputs.size() + k];
      if (by_length == kNoNode) continue;
      const NodeId part = graph.make(Op::multiply, by_length, graph.make(Op::divide, variables[3 * n + 2], lengths[k]));
      along = plus(along, graph.make(Op::select, lengths[k], part, graph.constant(0)));
    }
    const NodeId to_i = plus(derivatives[3 * n], along);
    channels.push_back({to_i, plus(derivatives[3 * n + 1], negated_node(graph, along))});
    if (!is_axis || by_dot == kNoNode) continue;
    Channel& last = channels.back();
    last.to_i = plus(last.to_i, graph.make(Op::multiply, by_dot, variables[3 * n + 1]));
    last.to_j = plus(last.to_j, graph.make(Op::multiply, by_dot, variables[3 * n]));
  }
  return channels;
}

}  // namespace everypair::detail
