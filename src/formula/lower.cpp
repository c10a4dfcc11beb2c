// The last pass: spells out r2 and whole powers, shares one inverse root, and fuses multiplications into additions.
#include "everypair/formula/passes.hpp"

namespace everypair::detail {
namespace {

class Lowerer {
 public:
  Lowerer(Graph& graph, const NodeIds& roots, const Lowering& lowering)
      : graph_(graph),
        lowering_(lowering),
        decisive_(graph.decisive(roots)),
        uses_(graph.uses(roots)),
        has_inverse_root_(graph.size()),
        lowered_(graph.size(), kNoNode) {
    const NodeIds ids = graph.reachable(roots);
    for (const NodeId root : roots) ++uses_[root];
    for (const NodeId id : ids) {
      if (graph[id].op == Op::rsqrt) has_inverse_root_[graph[id].slots[0]] = true;
    }
    for (const NodeId id : ids) lowered_[id] = graph[id].stage == Stage::inner ? rewrite(id) : id;
  }

  const NodeIds& lowered() const { return lowered_; }

 private:
  NodeId rewrite(NodeId id) {
    const Node node = graph_[id];
    if (node.op == Op::displacement) return lowering_.displacements[node.index];
    if (node.op == Op::r2) return squared_distance(kNoNode);
    if (const std::optional<int> exponent = graph_.whole_exponent(id)) {
      const NodeId power = multiply_out(graph_, lowered_[node.slots[0]], std::abs(*exponent));
      return *exponent > 0 ? power : graph_.make(Op::divide, graph_.constant(1), power);
    }
    const NodeId quicker = lowering_.fuse && !decisive_[id] ? shortcut(node) : kNoNode;
    return quicker != kNoNode ? quicker : graph_.remake(id, lowered_);
  }

  NodeId shortcut(const Node& node) {
    const NodeId a = node.slots[0];
    const NodeId b = node.slots[1];
    switch (node.op) {
      case Op::negate: return with_sign_in_constant(a);
      case Op::add: return is_foldable(a) ? fused(a, lowered_[b], false) : fused(b, lowered_[a], false);
      case Op::subtract:
        // With one of two products rounded and the other not, a*b - c*d would not be 0 where they are equal.
        if (is_foldable(a) && is_foldable(b) && !has_constant_factor(a) && !has_constant_factor(b)) return kNoNode;
        return is_foldable(a) ? fused(a, graph_.make(Op::negate, lowered_[b]), false) : fused(b, lowered_[a], true);
      case Op::multiply:
        if (is_lone_reciprocal(a)) return graph_.make(Op::divide, lowered_[b], lowered_[graph_[a].slots[0]]);
        if (is_lone_reciprocal(b)) return graph_.make(Op::divide, lowered_[a], lowered_[graph_[b].slots[0]]);
        return kNoNode;
      case Op::reciprocal:
        if (!shares_inverse_root(a)) return kNoNode;
        return multiply_out(graph_, graph_.make(Op::rsqrt, lowered_[a]), 2);
      case Op::sqrt: {
        if (graph_[a].op != Op::r2 || !has_inverse_root_[a]) return kNoNode;
        const NodeId zero = graph_.constant(0);
        const NodeId root = graph_.make(Op::multiply, lowered_[a], graph_.make(Op::rsqrt, lowered_[a]));
        return graph_.make(Op::select, graph_.make(Op::equal, lowered_[a], zero), zero, root);
      }
      default: return kNoNode;
    }
  }

  // A change of sign is an instruction of its own on a CPU.
  NodeId with_sign_in_constant(NodeId id) {
    const Node product = graph_[lowered_[id]];
    if (product.op != Op::multiply || uses_[id] > 1) return kNoNode;
    const int slot = graph_[product.slots[0]].stage == Stage::uniform ? 0 : 1;
    if (graph_[product.slots[slot]].stage != Stage::uniform) return kNoNode;
    return graph_.make(Op::multiply, graph_.make(Op::negate, product.slots[slot]), product.slots[1 - slot]);
  }

  bool shares_inverse_root(NodeId id) const { return has_inverse_root_[id] && graph_[id].nonnegative; }

  bool is_lone_reciprocal(NodeId id) const {
    const Node node = graph_[id];
    return !lowering_.fast && node.op == Op::reciprocal && node.stage == Stage::inner && uses_[id] == 1 &&
           !shares_inverse_root(node.slots[0]);
  }

  bool has_constant_factor(NodeId id) const {
    const Node node = graph_[lowered_[id]];
    return graph_[node.slots[0]].op == Op::constant || graph_[node.slots[1]].op == Op::constant;
  }

  // Whether the node can vanish into the one addition that uses it.
  bool is_foldable(NodeId id) const {
    const bool product = graph_[lowered_[id]].op == Op::multiply || graph_[id].op == Op::r2;
    return product && graph_[id].stage == Stage::inner && uses_[id] == 1;
  }

  NodeId fused(NodeId id, NodeId addend, bool negative) {
    if (!is_foldable(id)) return kNoNode;
    if (graph_[id].op == Op::r2) return negative || !graph_[addend].nonnegative ? kNoNode : squared_distance(addend);
    const Node product = graph_[lowered_[id]];
    const NodeId first = negative ? graph_.make(Op::negate, product.slots[0]) : product.slots[0];
    return graph_.make(Op::fma, first, product.slots[1], addend);
  }

  NodeId squared_distance(NodeId sum) {
    if (lowering_.square != kNoNode) return add_nodes(graph_, sum, lowering_.square);
    for (const NodeId d : lowering_.displacements) {
      sum = sum == kNoNode ? graph_.make(Op::multiply, d, d) : graph_.make(Op::fma, d, d, sum);
    }
    return sum;
  }

  Graph& graph_;
  const Lowering& lowering_;
  std::vector<bool> decisive_;
  std::vector<int> uses_;
  std::vector<bool> has_inverse_root_;
  NodeIds lowered_;
};

}  // namespace

NodeIds lower(Graph& graph, const NodeIds& roots, const Lowering& lowering) {
  return look_up(roots, Lowerer(graph, roots, lowering).lowered());
}

}  // namespace everypair::detail
