// An expression graph in which equal subexpressions are one node. Nodes are only ever added, each after its operands,
// so every pass is a loop over ascending numbers and none recurses.
#pragma once
#include <array>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "everypair/formula/operations.hpp"

namespace everypair::detail {

using NodeId = int;
using NodeIds = std::vector<NodeId>;
inline constexpr NodeId kNoNode = -1;

// What a value changes with; `inner` is both bits, and only such values are computed in a kernel's inner loop.
enum class Stage : std::uint8_t { uniform, row_i, row_j, inner };

struct Node {
  Op op = Op::constant;
  std::array<NodeId, 3> slots{kNoNode, kNoNode, kNoNode};
  double value = 0;  // of a constant
  int index = 0;     // of any other leaf

  Stage stage = Stage::uniform;
  bool nonnegative = false;  // or NaN, whatever the inputs
  int depth = 0;

  std::span<const NodeId> operands() const;
};

class Graph {
 public:
  // By value, since adding a node moves the others.
  Node operator[](NodeId id) const { return nodes_[id]; }
  int size() const { return static_cast<int>(nodes_.size()); }

  NodeId constant(double value);
  NodeId leaf(Op op, int index = 0);

  // Folds only what keeps every IEEE result: x * 0 and x - x stay.
  NodeId make(Op op, NodeId a, NodeId b = kNoNode, NodeId c = kNoNode);

  // The node `id` with each operand replaced by its entry in `replaced`.
  NodeId remake(NodeId id, const NodeIds& replaced);

  bool has_product(NodeId a, NodeId b) const;
  bool is_constant(NodeId id, double value) const;

  // The exponent of a power that is best done by multiplying.
  std::optional<int> whole_exponent(NodeId power) const;

  // All that the roots need, in ascending order.
  NodeIds reachable(const NodeIds& roots) const;

  // How often each node is an operand of something that the roots need.
  std::vector<int> uses(const NodeIds& roots) const;

  // Marks all that a comparison or a function with jumps depends on, which is to be computed as typed.
  std::vector<bool> decisive(const NodeIds& roots) const;

  // Copies the roots with each leaf replaced.
  NodeIds substitute(const NodeIds& roots, const std::function<NodeId(NodeId)>& replace);

 private:
  NodeId fold(Op op, NodeId a, NodeId b, NodeId c);
  NodeId condition(NodeId id);
  NodeId intern(Node node);
  bool is_nonnegative(const Node& node) const;

  std::vector<Node> nodes_;
  std::map<std::tuple<Op, std::array<NodeId, 3>, std::uint64_t, int>, NodeId> ids_;
};

// a + b, where kNoNode stands for 0.
NodeId add_nodes(Graph& graph, NodeId a, NodeId b);

// base^exponent for an exponent above 0, by squaring.
NodeId multiply_out(Graph& graph, NodeId base, int exponent);

// The entries of `replaced` at `ids`.
NodeIds look_up(const NodeIds& ids, const NodeIds& replaced);

}  // namespace everypair::detail
