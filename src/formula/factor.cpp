// Finds exp(a_i + b_j) and sqrt(a_i * b_j), which cost one multiplication a pair once each row has its own factor.
#include <algorithm>
#include <limits>

#include "everypair/formula/passes.hpp"

namespace everypair::detail {
namespace {

// A sum or product of one part for each stage below `inner`.
struct StageParts {
  std::array<NodeId, 3> parts{kNoNode, kNoNode, kNoNode};
  bool rescaled = false;  // a factor went into each part of a sum, so rounding errors no longer cancel with the parts
};

using Separated = std::optional<StageParts>;

Separated joined(Graph& graph, Op op, const Separated& a, const Separated& b) {
  if (!a || !b) return std::nullopt;
  StageParts result{a->parts, a->rescaled || b->rescaled};
  for (std::size_t stage = 0; stage < result.parts.size(); ++stage) {
    if (b->parts[stage] == kNoNode) continue;
    const NodeId neutral = graph.constant(op == Op::add || op == Op::subtract ? 0 : 1);
    result.parts[stage] = graph.make(op, a->parts[stage] == kNoNode ? neutral : a->parts[stage], b->parts[stage]);
  }
  return result;
}

Separated rescaled(Graph& graph, Op op, Separated sum, NodeId factor) {
  if (!sum || graph[factor].stage != Stage::uniform) return std::nullopt;
  for (NodeId& part : sum->parts) {
    if (part != kNoNode) part = graph.make(op, part, factor);
  }
  sum->rescaled = true;
  return sum;
}

// The most that the sizes of an exponent's parts may add up to. No product of their exps then leaves the normal range,
// and the rounding of rescaled parts, which the host computes in double, stays below 1e-14.
double exponent_budget(bool single, bool was_rescaled) {
  if (single) return 80;
  return was_rescaled ? 80 : 600;
}

}  // namespace

NodeIds factor_by_row(Graph& graph, const NodeIds& roots, bool single, std::vector<Requirement>& required) {
  const std::vector<bool> decisive = graph.decisive(roots);
  NodeIds replaced(graph.size(), kNoNode);
  std::vector<Separated> sums(graph.size());
  std::vector<Separated> products(graph.size());
  const auto product_of = [&](Op function, const StageParts& separated, double least, double most) {
    NodeId product = graph.constant(1);
    for (const NodeId part : separated.parts) {
      if (part == kNoNode) continue;
      required.push_back({part, least, most});
      product = graph.make(Op::multiply, product, graph.make(function, part));
    }
    return product;
  };

  for (const NodeId id : graph.reachable(roots)) {
    const Node node = graph[id];
    const NodeId a = node.slots[0];
    const NodeId b = node.slots[1];
    replaced[id] = graph.remake(id, replaced);
    if (node.stage != Stage::inner) {
      StageParts alone;
      alone.parts[static_cast<int>(node.stage)] = id;
      sums[id] = products[id] = alone;
    } else if (node.op == Op::add || node.op == Op::subtract) {
      sums[id] = joined(graph, node.op, sums[a], sums[b]);
    } else if (node.op == Op::negate) {
      sums[id] = joined(graph, Op::subtract, StageParts{}, sums[a]);
    } else if (node.op == Op::multiply || node.op == Op::divide) {
      products[id] = joined(graph, node.op, products[a], products[b]);
      sums[id] = rescaled(graph, node.op, sums[a], b);
      if (!sums[id] && node.op == Op::multiply) sums[id] = rescaled(graph, node.op, sums[b], a);
    } else if (node.op == Op::exp && !decisive[id]) {
      if (const Separated& sum = sums[a]) {
        const auto parts = static_cast<double>(3 - std::ranges::count(sum->parts, kNoNode));
        const double bound = exponent_budget(single, sum->rescaled) / parts;
        replaced[id] = product_of(node.op, *sum, -bound, bound);
      }
    } else if ((node.op == Op::sqrt || node.op == Op::rsqrt) && !decisive[id]) {
      if (const Separated& product = products[a]) {
        replaced[id] = product_of(node.op, *product, 0, std::numeric_limits<double>::infinity());
      }
    }
  }
  return look_up(roots, replaced);
}

}  // namespace everypair::detail
