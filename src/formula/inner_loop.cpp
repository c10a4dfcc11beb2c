// Orders the operations of an inner loop, and finds the products that a sum fuses.
#include "everypair/formula/inner_loop.hpp"

namespace everypair::detail {

void depth_first(const Graph& graph, NodeId root, const std::function<bool(NodeId)>& pending,
                 const std::function<void(NodeId)>& visit) {
  NodeIds stack;
  if (pending(root)) stack.push_back(root);
  while (!stack.empty()) {
    const Node node = graph[stack.back()];
    NodeId deepest = kNoNode;
    for (const NodeId operand : node.operands()) {
      if (pending(operand) && (deepest == kNoNode || graph[operand].depth > graph[deepest].depth)) deepest = operand;
    }
    if (deepest != kNoNode) {
      stack.push_back(deepest);
      continue;
    }
    visit(stack.back());
    stack.pop_back();
  }
}

std::vector<bool> needed_by_operations(const Graph& graph, const NodeIds& roots) {
  std::vector<bool> needed(graph.size());
  for (const NodeId id : graph.reachable(roots)) {
    const Node node = graph[id];
    if (node.op == Op::negate) continue;
    for (const NodeId operand : node.operands()) {
      needed[graph[operand].op == Op::negate ? graph[operand].slots[0] : operand] = true;
    }
  }
  return needed;
}

NodeId fused_product(const Graph& graph, NodeId result, const std::vector<bool>& needed) {
  const NodeId size = graph[result].op == Op::negate ? graph[result].slots[0] : result;
  return graph[size].op == Op::multiply && graph[size].stage == Stage::inner && !needed[size] ? size : kNoNode;
}

}  // namespace everypair::detail
