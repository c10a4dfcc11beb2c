// The choices that the C++ of an inner loop and its bytecode share.
#pragma once
#include <cmath>

#include "everypair/formula/graph.hpp"

namespace everypair::detail {

inline bool is_computed(const Node& node) { return node.stage == Stage::inner && !is_leaf(node.op); }

// Such an operand of min or max goes second, where it needs no test for NaN.
inline bool is_plain_number(const Node& node) { return node.op == Op::constant && !std::isnan(node.value); }

constexpr bool is_logical(Op op) { return op == Op::both || op == Op::either || op == Op::opposite; }
constexpr bool takes_mask(Op op, int slot) { return is_logical(op) || (op == Op::select && slot == 0); }

// Visits the nodes that are `pending` until visited, each after its operands. The deepest operand comes first, which
// keeps few values alive.
void depth_first(const Graph& graph, NodeId root, const std::function<bool(NodeId)>& pending,
                 const std::function<void(NodeId)>& visit);

// Marks the nodes that an operation other than a negation needs.
std::vector<bool> needed_by_operations(const Graph& graph, const NodeIds& roots);

// A product that nothing else needs goes to a sum as two factors, to be fused with the addition. This gives the one
// that is the result or its negation, else kNoNode.
NodeId fused_product(const Graph& graph, NodeId result, const std::vector<bool>& needed);

}  // namespace everypair::detail
