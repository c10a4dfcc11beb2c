// Carries every node as a product, and multiplies one out only where its value is needed, or needed twice. Sums keep
// their order, since that decides what cancels. With signs outside, f(i, j) and f(j, i) come to share their nodes.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "everypair/formula/passes.hpp"
#include "everypair/formula/product.hpp"

namespace everypair::detail {
namespace {

class Regrouper {
 public:
  Regrouper(Graph& graph, bool fast) : graph_(graph), fast_(fast), products_(graph.size()) {}

  NodeIds run(const NodeIds& roots) {
    const NodeIds ids = graph_.reachable(roots);
    const std::vector<bool> decisive = graph_.decisive(roots);
    std::vector<int> uses = graph_.uses(roots);

    // The base of a power stays whole: (r / 1e-10)^6 must not become 1e60 * r^6.
    std::vector<bool> whole(graph_.size());
    for (const NodeId root : roots) whole[root] = true;
    for (const NodeId id : ids) {
      const Node node = graph_[id];
      if (node.op == Op::pow) whole[node.slots[0]] = true;
      // Dividing by it twice is no reason to multiply 2 r out, and thereby hide r.
      if (node.op == Op::divide && is_multiple_of_distance(node.slots[1])) --uses[node.slots[1]];
    }

    for (const NodeId id : ids) {
      Product product = decisive[id] ? product_of_node(graph_, id) : rewrite(id);
      const bool shared = graph_[id].stage == Stage::inner && uses[id] > 1;
      const bool compound = product.powers.size() > 1 || std::abs(product.coefficient) != 1;
      if (whole[id] || (shared && compound) || is_large(product)) product = closed(graph_, product);
      products_[id] = std::move(product);
    }

    NodeIds regrouped;
    regrouped.reserve(roots.size());
    for (const NodeId root : roots) regrouped.push_back(value_of(root));
    return regrouped;
  }

 private:
  static bool is_large(const Product& product) {
    constexpr std::size_t kMostFactors = 12;
    constexpr int kHighestPower = 128;
    return product.powers.size() > kMostFactors ||
           std::ranges::any_of(product.powers, [](const auto& factor) { return factor.second > kHighestPower; });
  }

  bool is_multiple_of_distance(NodeId id) const {
    const Node node = graph_[id];
    return node.op == Op::multiply && std::ranges::all_of(node.operands(), [&](NodeId factor) {
             return graph_[factor].stage != Stage::inner || graph_[factor].op == Op::sqrt ||
                    graph_[factor].op == Op::r2;
           });
  }

  NodeId value_of(NodeId id) { return id == kNoNode ? id : node_of(graph_, products_[id]); }
  Product call(Op op, NodeId a, NodeId b = kNoNode, NodeId c = kNoNode) {
    return product_of_node(graph_, graph_.make(op, a, b, c));
  }

  Product rewrite(NodeId id) {
    const Node node = graph_[id];
    const NodeId a = node.slots[0];
    const NodeId b = node.slots[1];
    if (node.op == Op::negate) return Product{-1, {}} * products_[a];
    if (node.op == Op::multiply) return products_[a] * products_[b];
    if (node.op == Op::divide) return products_[a] * reciprocal_of(graph_, products_[b]);
    if (is_leaf(node.op) || node.stage != Stage::inner) return product_of_node(graph_, id);

    switch (node.op) {
      case Op::add: return sum(products_[a], products_[b], a, b);
      case Op::subtract: return sum(products_[a], Product{-1, {}} * products_[b], a, b);
      case Op::pow: return power(id, a, b);
      case Op::exp: return exponential(products_[a]);
      case Op::sin:
      case Op::tan:
      case Op::asin:
      case Op::atan:
      case Op::sinh:
      case Op::tanh:
      case Op::cbrt:
      case Op::erf: return without_sign(node.op, products_[a], true);
      case Op::cos:
      case Op::cosh:
      case Op::sinc:
      case Op::abs: return without_sign(node.op, products_[a], false);
      default: {
        NodeId first = value_of(a);
        NodeId second = value_of(b);
        const bool commutes = node.op == Op::min || node.op == Op::max || node.op == Op::hypot;
        if (commutes && second < first) std::swap(first, second);
        return call(node.op, first, second, value_of(node.slots[2]));
      }
    }
  }

  Product without_sign(Op op, Product argument, bool odd) {
    const double sign = std::copysign(1.0, argument.coefficient);
    argument.coefficient *= sign;
    return Product{odd ? sign : 1, {}} * call(op, node_of(graph_, argument));
  }

  Product sum(Product a, Product b, NodeId a_id, NodeId b_id) {
    if (graph_.is_constant(a_id, 0)) return b;
    if (graph_.is_constant(b_id, 0)) return a;
    // In x_i / h - x_j / h the rows have already paid for the factor.
    const bool prepaid =
        graph_[a_id].stage != Stage::inner && graph_[b_id].stage != Stage::inner && a.powers.size() > 1;
    Product result = prepaid ? Product{} : take_common_factors(graph_, a, b);

    const bool same_sign = std::signbit(a.coefficient) == std::signbit(b.coefficient);
    result.coefficient *= std::copysign(1.0, a.coefficient);
    a.coefficient = std::abs(a.coefficient);
    b.coefficient = std::abs(b.coefficient);
    NodeId first = node_of(graph_, a);
    NodeId second = node_of(graph_, b);
    if (!same_sign && second < first) {
      std::swap(first, second);
      result.coefficient = -result.coefficient;
    }
    return result * call(same_sign ? Op::add : Op::subtract, first, second);
  }

  Product power(NodeId id, NodeId base, NodeId exponent) {
    Product product = products_[base];
    std::optional<int> whole = graph_.whole_exponent(id);
    if (!whole && graph_[exponent].op == Op::constant) {
      whole = graph_.whole_exponent(graph_.make(Op::pow, base, graph_.constant(2 * graph_[exponent].value)));
      if (graph_.is_constant(exponent, 0.5)) whole = 1;
      product = call(Op::sqrt, value_of(base));
    }
    if (!whole) {
      const NodeId first = value_of(base);
      return call(Op::pow, first, value_of(exponent));
    }
    if (*whole < 0) product = reciprocal_of(graph_, product);
    product.coefficient = std::pow(product.coefficient, std::abs(*whole));
    for (auto& factor : product.powers) factor.second *= std::abs(*whole);
    return product;
  }

  // exp begins by multiplying with log2(e), which comes free with any other constant factor.
  Product exponential(Product argument) {
    const bool nonpositive = is_nonpositive(graph_, argument);
    const bool scaled = fast_ || std::abs(argument.coefficient) != 1 || has_outer_factor(graph_, argument);
    if (!scaled) return call(nonpositive ? Op::exp_nonpositive : Op::exp, node_of(graph_, argument));
    argument.coefficient *= std::numbers::log2e;
    return call(nonpositive ? Op::exp2_nonpositive : Op::exp2, node_of(graph_, argument));
  }

  Graph& graph_;
  bool fast_;
  std::vector<Product> products_;
};

}  // namespace

NodeIds regroup(Graph& graph, const NodeIds& roots, bool fast) { return Regrouper(graph, fast).run(roots); }

}  // namespace everypair::detail
