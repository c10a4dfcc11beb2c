// Combines products, and multiplies them out.
#include "everypair/formula/product.hpp"

#include <algorithm>
#include <cmath>

namespace everypair::detail {
namespace {

bool is_inner(const Graph& graph, NodeId id) { return graph[id].stage == Stage::inner; }

NodeId inverse_of(Graph& graph, NodeId id) {
  const Node node = graph[id];
  switch (node.op) {
    case Op::reciprocal: return node.slots[0];
    case Op::sqrt: return graph.make(Op::rsqrt, node.slots[0]);
    case Op::rsqrt: return graph.make(Op::sqrt, node.slots[0]);
    default: return graph.make(Op::reciprocal, id);
  }
}

// The square of a root is its operand, unless that may be negative.
NodeId raised(Graph& graph, NodeId base, int power) {
  const Node node = graph[base];
  const bool root = node.op == Op::sqrt || node.op == Op::rsqrt;
  if (power == 1 || !root || !node.nonnegative) return multiply_out(graph, base, power);
  const NodeId square = node.op == Op::sqrt ? node.slots[0] : graph.make(Op::reciprocal, node.slots[0]);
  const NodeId even = multiply_out(graph, square, power / 2);
  return power % 2 == 0 ? even : graph.make(Op::multiply, even, base);
}

// Pairs that were multiplied before come first, so that a value and its derivative share them; then the factors that
// are ready soonest.
NodeId multiply_all(Graph& graph, NodeIds factors) {
  std::ranges::stable_sort(factors, {}, [&](NodeId id) { return graph[id].depth; });
  while (factors.size() > 1) {
    std::pair<std::size_t, std::size_t> chosen{0, 1};
    for (std::size_t m = factors.size() - 1; m > 0; --m) {
      for (std::size_t n = 0; n < m; ++n) {
        if (graph.has_product(factors[n], factors[m])) chosen = {n, m};
      }
    }
    factors[chosen.first] = graph.make(Op::multiply, factors[chosen.first], factors[chosen.second]);
    factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(chosen.second));
  }
  return factors.empty() ? graph.constant(1) : factors.front();
}

// The node times `scale`, where that costs the inner loop nothing.
NodeId scaled_for_free(Graph& graph, NodeId id, NodeId scale) {
  if (!is_inner(graph, id)) return graph.make(Op::multiply, id, scale);
  const Node node = graph[id];
  if (node.op != Op::multiply) return kNoNode;
  const int slot = graph[node.slots[0]].op == Op::constant ? 0 : 1;
  if (graph[node.slots[slot]].op != Op::constant) return kNoNode;
  return graph.make(Op::multiply, graph.make(Op::multiply, node.slots[slot], scale), node.slots[1 - slot]);
}

// A power of two moves exactly into the terms of a sum, as in (a_i + b_j) / 2 or 2 (6 p - 3).
Product with_scaled_sum(Graph& graph, Product product) {
  int exponent = 0;
  const double size = std::abs(product.coefficient);
  if (size == 1 || std::frexp(size, &exponent) != 0.5 || has_outer_factor(graph, product)) return product;
  for (const auto& [base, power] : product.powers) {
    const Node sum = graph[base];
    if ((exponent - 1) % power != 0 || (sum.op != Op::add && sum.op != Op::subtract)) continue;
    const NodeId scale = graph.constant(std::ldexp(1.0, (exponent - 1) / power));
    const NodeId a = scaled_for_free(graph, sum.slots[0], scale);
    const NodeId b = scaled_for_free(graph, sum.slots[1], scale);
    if (a == kNoNode || b == kNoNode) continue;
    // Terms with a factor of 0 give the same sum again, so the old one must go first.
    const int moved = power;
    product.powers.erase(NodeId{base});
    product.powers[graph.make(sum.op, a, b)] += moved;
    product.coefficient /= size;
    break;
  }
  return product;
}

}  // namespace

Product product_of_node(const Graph& graph, NodeId id) {
  const Node node = graph[id];
  if (node.op == Op::constant) return {node.value, {}};
  if (node.op == Op::negate) return {-1, {{node.slots[0], 1}}};
  return {1, {{id, 1}}};
}

Product operator*(Product a, const Product& b) {
  a.coefficient *= b.coefficient;
  for (const auto& [base, power] : b.powers) a.powers[base] += power;
  return a;
}

Product reciprocal_of(Graph& graph, const Product& product) {
  Product inverse{1 / product.coefficient, {}};
  Product divisor;  // its factors share one division
  for (const auto& [base, power] : product.powers) {
    const Op op = graph[base].op;
    if (op == Op::r2) {
      inverse.powers[graph.make(Op::rsqrt, base)] += 2 * power;
    } else if (is_inner(graph, base) && op != Op::sqrt && op != Op::rsqrt && op != Op::reciprocal) {
      divisor.powers[base] = power;
    } else {
      inverse.powers[inverse_of(graph, base)] += power;
    }
  }
  if (divisor.powers.size() > 1) divisor = closed(graph, divisor);
  for (const auto& [base, power] : divisor.powers) inverse.powers[inverse_of(graph, base)] += power;
  return inverse;
}

Product take_common_factors(const Graph& graph, Product& a, Product& b) {
  const auto divides = [&](const Product& small, const Product& large) {
    return std::ranges::all_of(small.powers, [&](const auto& factor) {
      const auto other = large.powers.find(factor.first);
      return !is_inner(graph, factor.first) || (other != large.powers.end() && other->second >= factor.second);
    });
  };
  // Otherwise, part of a power would leave two new powers to compute.
  const bool split_powers = divides(a, b) || divides(b, a);

  Product common;
  for (const auto& [base, power] : a.powers) {
    const auto other = b.powers.find(base);
    if (other == b.powers.end() || (!split_powers && other->second != power)) continue;
    common.powers[base] = std::min(power, other->second);
  }
  const double size = std::abs(a.coefficient);
  if (std::isnormal(size) && size == std::abs(b.coefficient)) common.coefficient = size;

  for (Product* rest : {&a, &b}) {
    rest->coefficient /= common.coefficient;
    for (const auto& [base, power] : common.powers) {
      if ((rest->powers[base] -= power) == 0) rest->powers.erase(base);
    }
  }
  return common;
}

bool has_outer_factor(const Graph& graph, const Product& product) {
  return std::ranges::any_of(product.powers, [&](const auto& factor) { return !is_inner(graph, factor.first); });
}

bool is_nonpositive(const Graph& graph, const Product& product) {
  return product.coefficient < 0 && std::ranges::all_of(product.powers, [&](const auto& factor) {
           return factor.second % 2 == 0 || graph[factor.first].nonnegative;
         });
}

NodeId node_of(Graph& graph, Product product) {
  product = with_scaled_sum(graph, std::move(product));
  std::array<NodeIds, 4> by_stage;
  for (const auto& [base, power] : product.powers) {
    by_stage[static_cast<int>(graph[base].stage)].push_back(raised(graph, base, power));
  }
  auto& [uniform, row_i, row_j, inner] = by_stage;

  // Constants and parameters ride on a row's factor, where there is one.
  uniform.push_back(graph.constant(std::abs(product.coefficient)));
  (row_i.empty() ? row_j : row_i).push_back(multiply_all(graph, uniform));
  const NodeId of_i = multiply_all(graph, row_i);
  const NodeId outer = graph.make(Op::multiply, of_i, multiply_all(graph, row_j));
  const NodeId size = graph.make(Op::multiply, outer, multiply_all(graph, inner));
  return std::signbit(product.coefficient) ? graph.make(Op::negate, size) : size;
}

Product closed(Graph& graph, Product product) {
  const Product sign{std::copysign(1.0, product.coefficient), {}};
  product.coefficient = std::abs(product.coefficient);
  return sign * product_of_node(graph, node_of(graph, std::move(product)));
}

}  // namespace everypair::detail
