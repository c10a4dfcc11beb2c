// Rewrites even powers of r, and of products with r in them, in terms of r2.
#include "everypair/formula/passes.hpp"

namespace everypair::detail {

NodeIds avoid_roots(Graph& graph, const NodeIds& roots) {
  const std::vector<bool> decisive = graph.decisive(roots);
  NodeIds replaced(graph.size(), kNoNode);
  NodeIds squares(graph.size(), kNoNode);  // of the nodes that have r as a factor
  const auto square = [&](NodeId id) {
    return squares[id] != kNoNode ? squares[id] : graph.make(Op::multiply, replaced[id], replaced[id]);
  };

  for (const NodeId id : graph.reachable(roots)) {
    const Node node = graph[id];
    const NodeId a = node.slots[0];
    const NodeId b = node.slots[1];
    if (node.op == Op::sqrt && graph[a].op == Op::r2) squares[id] = a;
    replaced[id] = graph.remake(id, replaced);
    if (decisive[id]) continue;

    const std::optional<int> exponent = graph.whole_exponent(id);
    if (exponent && *exponent % 2 == 0 && squares[a] != kNoNode) {
      replaced[id] = graph.make(Op::pow, squares[a], graph.constant(*exponent * 0.5));
    } else if (node.op == Op::multiply && a == b) {
      replaced[id] = square(a);
    } else if (node.op == Op::negate) {
      squares[id] = squares[a];
    } else if ((node.op == Op::multiply || node.op == Op::divide) && (squares[a] != kNoNode || squares[b] != kNoNode)) {
      const NodeId first = square(a);
      squares[id] = graph.make(node.op, first, square(b));
    } else if (node.op == Op::divide) {
      // The derivative of a negative power is one more power, where that of a quotient would hold r / r.
      const Node divisor = graph[replaced[b]];
      if (divisor.op != Op::pow || divisor.stage != Stage::inner || graph[divisor.slots[1]].op != Op::constant)
        continue;
      const NodeId inverse = graph.make(Op::pow, divisor.slots[0], graph.make(Op::negate, divisor.slots[1]));
      replaced[id] = graph.make(Op::multiply, replaced[a], inverse);
    }
  }
  return look_up(roots, replaced);
}

}  // namespace everypair::detail
