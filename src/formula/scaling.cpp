// One pass down the graph finds the nodes in which the roots are linear, and one pass up those that an exp reaches.
#include "everypair/formula/scaling.hpp"

#include <algorithm>

namespace everypair::detail {
namespace {

bool is_linear_in(Op op, int slot) {
  switch (op) {
    case Op::negate:
    case Op::abs:
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::fma: return true;
    case Op::divide: return slot == 0;
    case Op::select: return slot != 0;
    default: return false;
  }
}

// Of the nodes that are `allowed`: the exps of the inner loop, and what is linear in one.
std::vector<bool> reached_by_exp(const Graph& graph, const NodeIds& ids, const std::vector<bool>& allowed) {
  std::vector<bool> reached(graph.size());
  for (const NodeId id : ids) {
    const Node node = graph[id];
    if (!allowed[id] || node.stage != Stage::inner) continue;
    reached[id] = is_exponential(node.op);
    for (int slot = 0; slot < std::ssize(node.operands()); ++slot) {
      if (is_linear_in(node.op, slot) && reached[node.slots[slot]]) reached[id] = true;
    }
  }
  return reached;
}

}  // namespace

std::vector<bool> scaled_nodes(const Graph& graph, const NodeIds& roots) {
  const NodeIds ids = graph.reachable(roots);
  std::vector<bool> linear(graph.size(), true);
  const std::vector<bool> has_exp = reached_by_exp(graph, ids, linear);
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    const Node node = graph[*id];
    for (int slot = 0; slot < std::ssize(node.operands()); ++slot) {
      if (!linear[*id] || !is_linear_in(node.op, slot)) linear[node.slots[slot]] = false;
    }
    // Only one factor of a product may carry the scale.
    if ((node.op == Op::multiply || node.op == Op::fma) && has_exp[node.slots[0]]) linear[node.slots[1]] = false;
  }
  std::vector<bool> scaled = reached_by_exp(graph, ids, linear);
  if (std::ranges::none_of(roots, [&](NodeId root) { return scaled[root]; })) scaled.clear();
  return scaled;
}

bool scales_operand(const Node& node, int slot, const std::vector<bool>& scaled) {
  if (!is_linear_in(node.op, slot) || scaled[node.slots[slot]]) return false;
  const bool is_factor = (node.op == Op::multiply || node.op == Op::fma) && slot < 2;
  return !is_factor || (slot == 0 && !scaled[node.slots[1]]);
}

}  // namespace everypair::detail
