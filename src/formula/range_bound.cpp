// Bounds each node's finite values from both sides and away from 0. Zeros, infinities and NaN leave no range.
#include "everypair/formula/range_bound.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "everypair/formula/emulator.hpp"
#include "everypair/formula/scaling.hpp"

namespace everypair::detail {
namespace {

// Finite values lie in [low, high], which holds 0, and those that are not 0 have at least the magnitude `least`.
struct Extent {
  long double low = 0;
  long double high = 0;
  long double least = std::numeric_limits<long double>::infinity();

  long double greatest() const { return std::max(-low, high); }

  static Extent of(const ColumnFacts& facts) {
    if (facts.low >= 0 && facts.high <= 0) return {};
    return {std::min(facts.low, 0.0), std::max(facts.high, 0.0), facts.least};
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

class LeafExtents {
 public:
  LeafExtents(const FormulaProgram& program, const LeafValues& values) : program_(program), values_(values) {}

  Extent operator()(const Node& node) {
    if (node.op == Op::input && program_.looped_axes > 0) return node.index == kSquareInput ? of_square() : of_dot();
    if (node.op != Op::constant && node.op != Op::parameter) {
      return of_column((node.op == Op::input_j ? values_.inputs_j : values_.inputs_i)[node.index]);
    }
    ColumnFacts facts;
    facts.add(node.op == Op::constant ? node.value : values_.parameters[node.index]);
    return Extent::of(facts);
  }

 private:
  // In one set both sides have the same columns, which are not read twice.
  Extent of_column(const Array& column) {
    const auto [place, is_new] = columns_.try_emplace({column.data(), column.size()});
    if (is_new) place->second = Extent::of(values_.facts_of(column));
    return place->second;
  }

  long double last_place() const { return program_.arithmetic.single ? 0x1p-24L : 0x1p-53L; }

  Extent of_square() {
    Extent sum;
    for (int axis = 0; axis < program_.looped_axes; ++axis) {
      const Extent of_j = of_column(values_.inputs_j[axis]);
      sum = sum.plus(of_column(values_.inputs_i[axis]).plus(of_j.negated(), last_place()).to_the(2), last_place());
    }
    return sum;
  }

  // Every partial sum is a multiple of the least product's last place.
  Extent of_dot() {
    Extent sum;
    for (int axis = 0; axis < program_.looped_axes; ++axis) {
      const Extent term = of_column(values_.inputs_i[axis]).times(of_column(values_.inputs_j[axis]));
      sum = {sum.low + term.low, sum.high + term.high, std::min(sum.least, term.least * last_place() * last_place())};
    }
    return sum;
  }

  const FormulaProgram& program_;
  const LeafValues& values_;
  std::map<std::pair<const void*, std::int64_t>, Extent> columns_;
};

// What all that reads a node makes of its leaving the range.
struct Consequences {
  bool hides_underflow = true;  // what is lost is added to a result, or to an exponent
  bool shows_overflow = true;   // no result is then finite
};

std::vector<Consequences> consequences_in(const FormulaProgram& program, const NodeIds& ids) {
  std::vector<Consequences> all(program.graph.size());
  if (program.kept != kNoNode) all[program.kept] = {false, false};
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    const Node node = program.graph[*id];
    for (int slot = 0; slot < std::ssize(node.operands()); ++slot) {
      const bool adds = node.op == Op::negate || node.op == Op::add || node.op == Op::subtract ||
                        (node.op == Op::fma && slot == 2) || (node.op == Op::select && slot > 0);
      const bool scales = node.op == Op::multiply || node.op == Op::fma || (node.op == Op::divide && slot == 0);
      Consequences& of_operand = all[node.slots[slot]];
      of_operand.hides_underflow &= is_exponential(node.op) || (adds && all[*id].hides_underflow);
      of_operand.shows_overflow &= (adds || scales) && all[*id].shows_overflow;
    }
  }
  return all;
}

// The r2 that the cutoff is compared with, or kNoNode.
NodeId cut_square(const FormulaProgram& program) {
  const Graph& graph = program.graph;
  if (program.kept == kNoNode || graph[program.kept].op != Op::opposite) return kNoNode;
  const Node beyond = graph[graph[program.kept].slots[0]];
  return beyond.op == Op::less_equal ? beyond.slots[1] : kNoNode;
}

}  // namespace

bool stays_in_range(const FormulaProgram& program, const LeafValues& values, bool overflow_is_seen) {
  constexpr long double kRounding = 1 + 0x1p-20L;
  const bool single = program.arithmetic.single;
  const long double least = single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  const long double most = single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  const long double least_subnormal = least * (single ? 0x1p-23L : 0x1p-52L);
  const Graph& graph = program.graph;
  NodeIds roots = program.results;
  roots.push_back(program.kept);
  std::erase(roots, kNoNode);
  const NodeIds ids = graph.reachable(roots);
  if (has_lost_constant(graph, ids)) return false;

  const std::vector<Consequences> consequences = consequences_in(program, ids);
  const NodeId within_cutoff = cut_square(program);
  std::vector<Extent> extents(graph.size());
  LeafExtents of_leaf(program, values);
  for (const NodeId id : ids) {
    const Node node = graph[id];
    const std::optional<Extent> exact = is_leaf(node.op) ? of_leaf(node) : extent_of(graph, node, extents, single);
    if (!exact) return false;
    Extent& extent = extents[id] = {exact->low * kRounding, exact->high * kRounding, exact->least / kRounding};
    // The far tail of an exp, and what the loops over the axes give, are alike in every form of the formula.
    const bool is_inner = node.stage == Stage::inner;
    const bool is_alike = is_exponential(node.op) || (is_leaf(node.op) && program.looped_axes > 0);
    if (!(extent.least >= least) && !(is_inner && (is_alike || consequences[id].hides_underflow))) return false;
    if (!(extent.greatest() <= most) && !(overflow_is_seen && consequences[id].shows_overflow)) return false;
    extent = {std::max(extent.low, -most), std::min(extent.high, most), std::max(extent.least, least_subnormal)};
    if (id == within_cutoff && values.parameters[kCutoffParameter] < extent.high) {
      extent.high = values.parameters[kCutoffParameter];
    }
  }
  return true;
}

}  // namespace everypair::detail
