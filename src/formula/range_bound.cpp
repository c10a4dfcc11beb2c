// Bounds each node's finite values from both sides and away from 0. Zeros, infinities and NaN leave no range.
#include "everypair/formula/range_bound.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "everypair/core/row_runs.hpp"
#include "everypair/formula/emulator.hpp"

namespace everypair::detail {
namespace {

// Finite values lie in [low, high], which holds 0, and those that are not 0 have at least the magnitude `least`.
struct Extent {
  long double low = 0;
  long double high = 0;
  long double least = std::numeric_limits<long double>::infinity();

  long double greatest() const { return std::max(-low, high); }

  static Extent of(std::span<const double> values) {
    double low = 0;
    double high = 0;
    double least = std::numeric_limits<double>::infinity();
    for (const double value : values) {
      if (value == 0 || !std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
      least = std::min(least, std::abs(value));
    }
    return {low, high, least};
  }

  Extent negated() const { return {-high, -low, least}; }
  Extent root() const { return {0, std::sqrt(high), std::sqrt(least)}; }
  Extent inverse() const { return {low < 0 ? -1 / least : 0, high > 0 ? 1 / least : 0, 1 / std::abs(greatest())}; }
  Extent either(Extent b) const { return {std::min(low, b.low), std::max(high, b.high), std::min(least, b.least)}; }

  Extent times(Extent b) const {
    return {std::min(low * b.high, high * b.low), std::max(low * b.low, high * b.high), least * b.least};
  }

  Extent to_the(long double exponent) const {
    if (least > greatest()) return {};
    const auto [lower, upper] = std::minmax({std::pow(least, exponent), std::pow(greatest(), exponent)});
    return {low < 0 && std::fmod(exponent, 2) != 0 ? -upper : 0, upper, lower};
  }

  // Terms cancel only within a factor of 2 of each other, and then leave a multiple of the smaller one's last place.
  Extent plus(Extent b, long double last_place) const {
    Extent sum{low + b.low, high + b.high, std::min(least, b.least)};
    if ((low < 0 && b.high > 0) || (high > 0 && b.low < 0)) {
      sum.least = std::min(sum.least / 2, std::max(least, b.least) * last_place / 2);
    }
    return sum;
  }
};

// None for an operation that has no rule here.
std::optional<Extent> extent_of(const Graph& graph, const Node& node, const std::vector<Extent>& known, bool single) {
  constexpr long double kLog2 = 0.693147180559945309L;
  const auto operand = [&](int slot) { return node.slots[slot] == kNoNode ? Extent{} : known[node.slots[slot]]; };
  const Extent a = operand(0);
  const Extent b = operand(1);
  const Extent c = operand(2);
  const bool in_floats = single && node.stage == Stage::inner;
  const long double last_place = in_floats ? 0x1p-24L : 0x1p-53L;
  const auto is_inverse_root = [&](int slot) {
    return graph[node.slots[slot]].op == Op::rsqrt && graph[node.slots[slot]].slots[0] == node.slots[1 - slot];
  };
  const auto product = [&] {
    if (is_inverse_root(0) || is_inverse_root(1)) return (is_inverse_root(1) ? a : b).root();
    return node.slots[0] == node.slots[1] ? Extent{0, a.greatest() * a.greatest(), a.least * a.least} : a.times(b);
  };
  switch (node.op) {
    case Op::negate: return a.negated();
    case Op::abs: return Extent{0, a.greatest(), a.least};
    case Op::add: return a.plus(b, last_place);
    case Op::subtract: return a.plus(b.negated(), last_place);
    case Op::multiply: return product();
    case Op::fma: return product().plus(c, last_place * last_place);
    case Op::divide: return a.times(b.inverse());
    case Op::reciprocal: return a.inverse();
    case Op::sqrt: return a.root();
    case Op::rsqrt: return a.root().inverse();
    case Op::min:
    case Op::max: return a.either(b);
    case Op::select: return b.either(c);
    case Op::exp:
    case Op::exp_nonpositive: return Extent{0, std::exp(a.high), std::exp(a.low)};
    case Op::exp2:
    case Op::exp2_nonpositive: return Extent{0, std::exp(kLog2 * a.high), std::exp(kLog2 * a.low)};
    case Op::erfc: return Extent{0, 2, std::erfc(a.high)};
    case Op::erf:
    case Op::tanh:
    case Op::atan: return Extent{-2, 2, std::min(a.least, 1.0L) / 2};
    case Op::log: return Extent{-750, 750, last_place / 2};
    case Op::pow: {
      const Node exponent = graph[node.slots[1]];
      if (exponent.op == Op::constant && std::isnormal(exponent.value)) return a.to_the(exponent.value);
      break;
    }
    default: break;
  }
  if (is_condition(node.op)) return Extent{0, 1, 1};
  if (is_staircase(node.op)) return Extent{a.low - 1, a.high + 1, 1};
  return std::nullopt;
}

using ColumnPlace = std::pair<const double*, std::size_t>;

// In one set both sides have the same columns, which `seen` keeps from being read twice.
Extent extent_of_leaf(const Node& node, const LeafValues& values, std::map<ColumnPlace, Extent>& seen) {
  if (node.op == Op::constant) return Extent::of({&node.value, 1});
  if (node.op == Op::parameter) return Extent::of({&values.parameters[node.index], 1});
  const auto column = (node.op == Op::input_j ? values.inputs_j : values.inputs_i)[node.index].as<const double>();
  if (const auto found = seen.find({column.data(), column.size()}); found != seen.end()) return found->second;
  const auto of_run = [&](std::int64_t first, std::int64_t end) {
    return Extent::of(column.subspan(first, end - first));
  };
  Extent& whole = seen[{column.data(), column.size()}];
  for (const Extent& run : map_row_runs(std::ssize(column), of_run)) whole = whole.either(run);
  return whole;
}

}  // namespace

bool stays_in_range(const FormulaProgram& program, const LeafValues& values) {
  constexpr long double kRounding = 1 + 0x1p-20L;
  const bool single = program.arithmetic.single;
  const long double least = single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  const long double most = single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  const Graph& graph = program.graph;
  NodeIds roots = program.results;
  roots.push_back(program.kept);
  std::erase(roots, kNoNode);
  const NodeIds ids = graph.reachable(roots);
  if (has_lost_constant(graph, ids)) return false;

  std::vector<Extent> extents(graph.size());
  std::map<ColumnPlace, Extent> columns;
  for (const NodeId id : ids) {
    const Node node = graph[id];
    const std::optional<Extent> exact =
        is_leaf(node.op) ? extent_of_leaf(node, values, columns) : extent_of(graph, node, extents, single);
    if (!exact) return false;
    extents[id] = {exact->low * kRounding, exact->high * kRounding, exact->least / kRounding};
    if (!(extents[id].least >= least && extents[id].greatest() <= most)) return false;
  }
  return true;
}

}  // namespace everypair::detail
