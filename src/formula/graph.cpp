// Builds and walks expression graphs.
#include "everypair/formula/graph.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace everypair::detail {
namespace {

constexpr int kLargestWholeExponent = 64;

bool commutes(Op op) {
  return op == Op::add || op == Op::multiply || op == Op::equal || op == Op::not_equal || op == Op::both ||
         op == Op::either;
}

Stage stage_of_leaf(Op op) {
  switch (op) {
    case Op::parameter: return Stage::uniform;
    case Op::input_i: return Stage::row_i;
    case Op::input_j: return Stage::row_j;
    default: return Stage::inner;
  }
}

bool has_exact_reciprocal(double value) {
  int exponent = 0;
  return std::abs(std::frexp(value, &exponent)) == 0.5 && std::abs(exponent) < 100;
}

}  // namespace

std::span<const NodeId> Node::operands() const { return {slots.begin(), std::ranges::find(slots, kNoNode)}; }

NodeId Graph::constant(double value) { return intern({.value = value}); }

NodeId Graph::leaf(Op op, int index) { return intern({.op = op, .index = index, .stage = stage_of_leaf(op)}); }

NodeId Graph::make(Op op, NodeId a, NodeId b, NodeId c) {
  if (op == Op::select || op == Op::both || op == Op::either || op == Op::opposite) a = condition(a);
  if (op == Op::both || op == Op::either) b = condition(b);
  if (commutes(op) && b < a) std::swap(a, b);

  Node node{.op = op, .slots = {a, b, c}};
  if (std::ranges::all_of(node.operands(), [&](NodeId id) { return nodes_[id].op == Op::constant; })) {
    const auto value = [&](NodeId id) { return id == kNoNode ? 0 : nodes_[id].value; };
    return constant(apply_operation(op, value(a), value(b), value(c)));
  }
  if (const NodeId folded = fold(op, a, b, c); folded != kNoNode) return folded;

  for (const NodeId id : node.operands()) {
    node.stage = static_cast<Stage>(static_cast<int>(node.stage) | static_cast<int>(nodes_[id].stage));
    node.depth = std::max(node.depth, nodes_[id].depth + 1);
  }
  return intern(node);
}

NodeId Graph::fold(Op op, NodeId a, NodeId b, NodeId c) {
  const Node first = nodes_[a];
  switch (op) {
    case Op::negate:
    case Op::opposite: return first.op == op ? first.slots[0] : kNoNode;
    case Op::multiply:
      if (is_constant(a, 1)) return b;
      if (is_constant(a, -1)) return make(Op::negate, b);
      if (is_constant(b, 1)) return a;
      return is_constant(b, -1) ? make(Op::negate, a) : kNoNode;
    case Op::divide:
      if (nodes_[b].op != Op::constant || !has_exact_reciprocal(nodes_[b].value)) return kNoNode;
      return make(Op::multiply, a, constant(1 / nodes_[b].value));
    case Op::pow:
      if (is_constant(b, 0)) return constant(1);
      return is_constant(b, 1) ? a : kNoNode;
    case Op::select:
      if (first.op == Op::constant) return first.value != 0 ? b : c;
      return b == c ? b : kNoNode;
    case Op::both:
    case Op::either: return a == b ? a : kNoNode;
    case Op::abs:
      if (first.op == Op::negate) return make(op, first.slots[0]);
      if (first.op != Op::subtract) return kNoNode;
      if (is_constant(first.slots[0], 0)) return make(op, first.slots[1]);
      return first.slots[1] < first.slots[0] ? make(op, make(Op::subtract, first.slots[1], first.slots[0])) : kNoNode;
    default: return kNoNode;
  }
}

NodeId Graph::condition(NodeId id) { return is_condition(nodes_[id].op) ? id : make(Op::not_equal, id, constant(0)); }

NodeId Graph::intern(Node node) {
  const auto [place, added] =
      ids_.try_emplace({node.op, node.slots, std::bit_cast<std::uint64_t>(node.value), node.index}, size());
  if (added) {
    node.nonnegative = is_nonnegative(node);
    nodes_.push_back(node);
  }
  return place->second;
}

bool Graph::is_nonnegative(const Node& node) const {
  const auto operand = [&](int slot) { return nodes_[node.slots[slot]].nonnegative; };
  switch (node.op) {
    case Op::constant: return !std::signbit(node.value);
    case Op::r2:
    case Op::abs:
    case Op::hypot:
    case Op::cosh:
    case Op::exp:
    case Op::exp2:
    case Op::exp_nonpositive:
    case Op::exp2_nonpositive: return true;
    case Op::sqrt:
    case Op::rsqrt:
    case Op::reciprocal: return operand(0);
    case Op::multiply: return node.slots[0] == node.slots[1] || (operand(0) && operand(1));
    case Op::add:
    case Op::divide: return operand(0) && operand(1);
    case Op::pow:
      return operand(0) || (nodes_[node.slots[1]].op == Op::constant && std::fmod(nodes_[node.slots[1]].value, 2) == 0);
    default: return false;
  }
}

NodeId Graph::remake(NodeId id, const NodeIds& replaced) {
  const Node node = nodes_[id];
  if (is_leaf(node.op)) return id;
  const auto operand = [&](int slot) { return node.slots[slot] == kNoNode ? kNoNode : replaced[node.slots[slot]]; };
  return make(node.op, operand(0), operand(1), operand(2));
}

bool Graph::has_product(NodeId a, NodeId b) const {
  return ids_.contains({Op::multiply, {std::min(a, b), std::max(a, b), kNoNode}, 0, 0});
}

bool Graph::is_constant(NodeId id, double value) const {
  return nodes_[id].op == Op::constant && nodes_[id].value == value;
}

std::optional<int> Graph::whole_exponent(NodeId power) const {
  if (nodes_[power].op != Op::pow) return std::nullopt;
  const Node& exponent = nodes_[nodes_[power].slots[1]];
  const bool small = exponent.op == Op::constant && std::abs(exponent.value) <= kLargestWholeExponent;
  if (!small || exponent.value != std::floor(exponent.value)) return std::nullopt;
  return static_cast<int>(exponent.value);
}

NodeIds Graph::reachable(const NodeIds& roots) const {
  std::vector<bool> needed(nodes_.size());
  for (const NodeId root : roots) needed[root] = true;
  NodeIds ids;
  for (NodeId id = size() - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    ids.push_back(id);
    for (const NodeId operand : nodes_[id].operands()) needed[operand] = true;
  }
  std::ranges::reverse(ids);
  return ids;
}

std::vector<int> Graph::uses(const NodeIds& roots) const {
  std::vector<int> counts(nodes_.size());
  for (const NodeId id : reachable(roots)) {
    for (const NodeId operand : nodes_[id].operands()) ++counts[operand];
  }
  return counts;
}

std::vector<bool> Graph::decisive(const NodeIds& roots) const {
  NodeIds jumps = reachable(roots);
  std::erase_if(jumps, [&](NodeId id) {
    const Op op = nodes_[id].op;
    return !(op >= Op::less && op <= Op::not_equal) && !is_staircase(op) && op != Op::mod && op != Op::atan2;
  });
  std::vector<bool> marks(nodes_.size());
  for (const NodeId id : reachable(jumps)) marks[id] = true;
  return marks;
}

NodeIds Graph::substitute(const NodeIds& roots, const std::function<NodeId(NodeId)>& replace) {
  NodeIds replaced(nodes_.size(), kNoNode);
  for (const NodeId id : reachable(roots)) replaced[id] = is_leaf(nodes_[id].op) ? replace(id) : remake(id, replaced);
  return look_up(roots, replaced);
}

NodeId add_nodes(Graph& graph, NodeId a, NodeId b) {
  if (a == kNoNode || b == kNoNode) return a == kNoNode ? b : a;
  return graph.make(Op::add, a, b);
}

NodeId multiply_out(Graph& graph, NodeId base, int exponent) {
  NodeId product = graph.constant(1);
  for (; exponent > 1; exponent /= 2) {
    if (exponent % 2 != 0) product = graph.make(Op::multiply, product, base);
    base = graph.make(Op::multiply, base, base);
  }
  return graph.make(Op::multiply, product, base);
}

NodeIds look_up(const NodeIds& ids, const NodeIds& replaced) {
  NodeIds found;
  found.reserve(ids.size());
  for (const NodeId id : ids) found.push_back(replaced[id]);
  return found;
}

}  // namespace everypair::detail
