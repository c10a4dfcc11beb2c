// The passes from a bound formula to the operations of a kernel, in their order. Each adds nodes to the graph and
// returns new roots. None changes how a decisive node is computed.
#pragma once
#include "everypair/formula/graph.hpp"

namespace everypair::detail {

// Takes even powers of r from r2, so that neither they nor their derivatives need a root.
NodeIds avoid_roots(Graph& graph, const NodeIds& roots);

// A value of one row or of the parameters that must lie in a range, or be NaN, at every row.
struct Requirement {
  NodeId term;
  double least;
  double most;
};

// Splits exp(a_i + b_j) and sqrt(a_i * b_j) into a factor for each row, and adds what makes that safe to `required`.
NodeIds factor_by_row(Graph& graph, const NodeIds& roots, bool single, std::vector<Requirement>& required);

// The derivative of `output` by each of `variables`, in reverse mode; kNoNode where there is no dependence. They count
// as independent, even those that are no leaves.
// That by r2 comes doubled, as the factor of each displacement in the gradient by position.
NodeIds differentiate(Graph& graph, NodeId output, const NodeIds& variables);

// Regroups products so that the factors of one row meet, and takes signs and common factors out of sums.
NodeIds regroup(Graph& graph, const NodeIds& roots, bool fast);

struct Lowering {
  bool fuse = false;  // multiply and add with one rounding
  bool fast = false;
  NodeIds displacements;    // what stands for each such leaf, and so makes up r2
  NodeId square = kNoNode;  // where set, r2 itself
};

// Leaves only operations that a kernel has.
NodeIds lower(Graph& graph, const NodeIds& roots, const Lowering& lowering);

}  // namespace everypair::detail
