// Reverse-mode derivatives. Each adjoint carries the condition under which its node reaches the output, and is selected
// against 0 only where it meets one of another condition. So a side that was not chosen adds nothing, even if it is
// NaN.
#include <algorithm>
#include <numbers>

#include "everypair/formula/passes.hpp"

namespace everypair::detail {
namespace {

class Differentiator {
 public:
  Differentiator(Graph& graph, NodeId output, const NodeIds& variables)
      : graph_(graph), active_(graph.size()), shares_(graph.size()) {
    for (const NodeId variable : variables) active_[variable] = true;
    NodeIds ids = graph.reachable({output});
    std::erase_if(ids, [&](NodeId id) { return active_[id] || is_leaf(graph[id].op); });
    for (const NodeId id : ids) {
      const Node node = graph[id];
      if (is_condition(node.op) || is_staircase(node.op)) continue;
      active_[id] = std::ranges::any_of(node.operands(), [&](NodeId operand) { return active_[operand]; });
    }
    if (active_[output]) shares_[output].push_back({doubled_for_r2(output, number(1)), kAlways});
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
      if (!shares_[*id].empty()) pass_back(*id, adjoint_of(*id));
    }
  }

  NodeId derivative(NodeId variable) { return shares_[variable].empty() ? kNoNode : selected(adjoint_of(variable)); }

 private:
  static constexpr NodeId kAlways = kNoNode;

  struct Share {
    NodeId value;
    NodeId condition;
  };

  NodeId number(double value) { return graph_.constant(value); }
  NodeId plus(NodeId a, NodeId b) { return graph_.make(Op::add, a, b); }
  NodeId minus(NodeId a, NodeId b) { return graph_.make(Op::subtract, a, b); }
  NodeId times(NodeId a, NodeId b) { return graph_.make(Op::multiply, a, b); }
  NodeId over(NodeId a, NodeId b) { return graph_.make(Op::divide, a, b); }
  NodeId negated(NodeId a) { return graph_.make(Op::negate, a); }
  NodeId scaled(double factor, NodeId a) { return times(number(factor), a); }

  // Share by share, where the 2 meets other constants and costs nothing.
  NodeId doubled_for_r2(NodeId id, NodeId share) { return graph_[id].op == Op::r2 ? scaled(2, share) : share; }

  NodeId selected(Share share) {
    return share.condition == kAlways ? share.value : graph_.make(Op::select, share.condition, share.value, number(0));
  }

  Share merged(Share a, Share b) {
    if (a.condition == b.condition) return {plus(a.value, b.value), a.condition};
    const NodeId first = selected(a);
    const NodeId sum = plus(first, selected(b));
    if (a.condition == kAlways || b.condition == kAlways) return {sum, kAlways};
    return {sum, graph_.make(Op::either, a.condition, b.condition)};
  }

  Share adjoint_of(NodeId id) {
    std::map<NodeId, Share> by_condition;
    for (const Share share : shares_[id]) {
      const auto [sum, added] = by_condition.try_emplace(share.condition, share);
      if (!added) sum->second = merged(sum->second, share);
    }
    Share total = by_condition.begin()->second;
    by_condition.erase(by_condition.begin());
    for (const auto& entry : by_condition) total = merged(total, entry.second);
    return total;
  }

  void pass_back(NodeId id, Share adjoint) {
    const Node node = graph_[id];
    const NodeId a = node.slots[0];
    const NodeId b = node.slots[1];
    const NodeId seed = adjoint.value;
    const auto give = [&](NodeId operand, NodeId value, NodeId where = kAlways) {
      if (!active_[operand]) return;
      if (adjoint.condition != kAlways) {
        where = where == kAlways ? adjoint.condition : graph_.make(Op::both, adjoint.condition, where);
      }
      shares_[operand].push_back({doubled_for_r2(operand, value), where});
    };
    const auto choose = [&](NodeId condition, NodeId chosen, NodeId otherwise) {
      give(chosen, seed, condition);
      give(otherwise, seed, graph_.make(Op::opposite, condition));
    };
    const auto unless_zero = [&](NodeId operand) { return graph_.make(Op::not_equal, operand, number(0)); };

    switch (node.op) {
      case Op::negate: return give(a, negated(seed));
      case Op::add: give(a, seed); return give(b, seed);
      case Op::subtract: give(a, seed); return give(b, negated(seed));
      case Op::multiply: give(a, times(seed, b)); return give(b, times(seed, a));
      case Op::divide: give(a, over(seed, b)); return give(b, negated(over(times(seed, id), b)));
      case Op::select: return choose(a, b, node.slots[2]);
      case Op::min: return choose(graph_.make(Op::roughly_less, b, a), b, a);
      case Op::max: return choose(graph_.make(Op::roughly_less, a, b), b, a);
      case Op::sqrt: return give(a, over(scaled(0.5, seed), id));
      case Op::log: return give(a, over(seed, a));
      case Op::log1p: return give(a, over(seed, plus(number(1), a)));
      case Op::log2: return give(a, over(scaled(std::numbers::log2e, seed), a));
      case Op::log10: return give(a, over(scaled(std::numbers::log10e, seed), a));
      case Op::cbrt: return give(a, over(seed, scaled(3, times(id, id))));
      case Op::atan: return give(a, over(seed, plus(times(a, a), graph_.constant(1))));
      case Op::hypot: {
        const NodeId away_from_zero = unless_zero(id);
        give(a, times(seed, over(a, id)), away_from_zero);
        return give(b, times(seed, over(b, id)), away_from_zero);
      }
      case Op::mod: give(a, seed); return give(b, times(seed, graph_.make(Op::round, over(minus(id, a), b))));
      case Op::pow: {
        const NodeId lower_power = graph_.make(Op::pow, a, minus(b, number(1)));
        give(a, times(times(seed, b), lower_power), graph_[b].op == Op::constant ? kAlways : unless_zero(b));
        const NodeId by_exponent = times(times(seed, id), graph_.make(Op::log, a));
        return give(b, by_exponent, graph_[a].op == Op::constant && graph_[a].value != 0 ? kAlways : unless_zero(a));
      }
      case Op::atan2: {
        const NodeId a2 = times(a, a);
        const NodeId common = over(seed, plus(a2, times(b, b)));
        give(a, times(common, b));
        return give(b, negated(times(common, a)));
      }
      default: return give(a, times(seed, slope(id, a)));
    }
  }

  // Of the function y of x.
  NodeId slope(NodeId y, NodeId x) {
    const auto one_less_square = [&](NodeId v) {
      const NodeId below = minus(number(1), v);
      return times(below, plus(number(1), v));
    };
    const auto bell = [&] { return graph_.make(Op::exp, negated(times(x, x))); };
    switch (graph_[y].op) {
      case Op::exp: return y;
      case Op::expm1: return graph_.make(Op::exp, x);
      case Op::rsqrt: return scaled(-0.5, graph_.make(Op::pow, y, number(3)));
      case Op::sin: return graph_.make(Op::cos, x);
      case Op::cos: return negated(graph_.make(Op::sin, x));
      case Op::tan: return plus(times(y, y), graph_.constant(1));
      case Op::asin: return graph_.make(Op::rsqrt, one_less_square(x));
      case Op::acos: return negated(graph_.make(Op::rsqrt, one_less_square(x)));
      case Op::sinh: return graph_.make(Op::cosh, x);
      case Op::cosh: return graph_.make(Op::sinh, x);
      case Op::tanh: return one_less_square(y);
      case Op::erf: return scaled(2 * std::numbers::inv_sqrtpi, bell());
      case Op::erfc: return scaled(-2 * std::numbers::inv_sqrtpi, bell());
      case Op::sinc: return sinc_slope(y, x);
      case Op::lgamma: return digamma(x);
      default: return abs_slope(y, x);
    }
  }

  // At 0 and at NaN, the slope is |x| itself.
  NodeId abs_slope(NodeId y, NodeId x) {
    const NodeId zero = number(0);
    const NodeId one = number(1);
    const NodeId not_below = graph_.make(Op::select, graph_.make(Op::roughly_less, zero, x), one, y);
    const NodeId below = graph_.make(Op::roughly_less, x, zero);
    return graph_.make(Op::select, below, number(-1), not_below);
  }

  // (cos x - sinc x) / x cancels near 0, where its series takes over.
  NodeId sinc_slope(NodeId y, NodeId x) {
    constexpr int kTerms = 9;
    const NodeId x2 = times(x, x);
    NodeId series = number(1);
    for (int n = kTerms - 1; n >= 1; --n) {
      const NodeId rest = times(scaled(1.0 / (2 * n * (2 * n + 3)), x2), series);
      series = minus(number(1), rest);
    }
    const NodeId near = times(scaled(-1.0 / 3, x), series);
    const NodeId far = over(minus(graph_.make(Op::cos, x), y), x);
    return graph_.make(Op::select, graph_.make(Op::roughly_less, x2, number(1)), near, far);
  }

  // By reflection below 0, then the recurrence psi(y) = psi(y + 1) - 1 / y, then the asymptotic series.
  NodeId digamma(NodeId x) {
    constexpr int kShift = 10;
    // B(2n) / 2n for the Bernoulli numbers B, from n = 7 down.
    constexpr std::array kSeries{1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12};
    const NodeId one = number(1);
    const NodeId reflected = graph_.make(Op::roughly_less, x, number(0));
    const NodeId y = graph_.make(Op::select, reflected, minus(one, x), x);
    const NodeId z = plus(y, number(kShift));
    const NodeId inverse = over(one, z);
    const NodeId inverse_square = times(inverse, inverse);
    NodeId series = kNoNode;
    for (const double coefficient : kSeries) {
      series = times(series == kNoNode ? number(coefficient) : plus(series, number(coefficient)), inverse_square);
    }
    NodeId tail = plus(series, scaled(0.5, inverse));
    for (int k = kShift - 1; k >= 0; --k) tail = plus(tail, over(one, plus(y, number(k))));
    const NodeId of_y = minus(graph_.make(Op::log, z), tail);

    const NodeId pi = number(std::numbers::pi);
    const NodeId tangent = graph_.make(Op::tan, times(pi, minus(x, graph_.make(Op::round, x))));
    return graph_.make(Op::select, reflected, minus(of_y, over(pi, tangent)), of_y);
  }

  Graph& graph_;
  std::vector<bool> active_;
  std::vector<std::vector<Share>> shares_;
};

}  // namespace

NodeIds differentiate(Graph& graph, NodeId output, const NodeIds& variables) {
  Differentiator differentiator(graph, output, variables);
  NodeIds derivatives;
  derivatives.reserve(variables.size());
  for (const NodeId variable : variables) derivatives.push_back(differentiator.derivative(variable));
  return derivatives;
}

}  // namespace everypair::detail
