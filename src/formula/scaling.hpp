// Finds what the scaled form of a pair functor scales. kernels/sum/scaled_exp.hpp says why there is one.
#pragma once
#include <vector>

#include "everypair/formula/graph.hpp"

namespace everypair::detail {

constexpr bool is_exponential(Op op) {
  return op == Op::exp || op == Op::exp2 || op == Op::exp_nonpositive || op == Op::exp2_nonpositive;
}

// Marks each exp of the inner loop in which all roots are linear, and the nodes from there to the roots. An overflow
// in one of them thus reaches a root. Empty if there is no such exp.
std::vector<bool> scaled_nodes(const Graph& graph, const NodeIds& roots);

// Whether a marked node must scale this operand first, to match the others.
bool scales_operand(const Node& node, int slot, const std::vector<bool>& scaled);

}  // namespace everypair::detail
