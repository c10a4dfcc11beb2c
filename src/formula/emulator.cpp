// Computes in long double, and rounds after each operation.
#include "everypair/formula/emulator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "everypair/formula/scaling.hpp"

namespace everypair::detail {
namespace {

constexpr long double kEndless = std::numeric_limits<long double>::infinity();

long double least_normal(bool single) {
  return single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
}

long double difference(Emulator::Result result) {
  if (result.bounded == result.unbounded) return 0;
  return std::isnan(result.bounded) ? kEndless : std::abs(result.bounded - result.unbounded);
}

}  // namespace

bool has_lost_constant(const Graph& graph, const NodeIds& ids) {
  const auto is_lost = [&](NodeId id) { return graph[id].op == Op::constant && !std::isnormal(graph[id].value); };
  return std::ranges::any_of(ids, [&](NodeId id) {
    const Node node = graph[id];
    const bool scales = node.op == Op::multiply || node.op == Op::divide || node.op == Op::fma;
    return scales && (is_lost(node.slots[0]) || is_lost(node.slots[1]));
  });
}

Emulator::Emulator(const FormulaProgram& program, const std::vector<double>& parameters, Emulator* reference)
    : arithmetic_(program.arithmetic), results_(program.results.size()) {
  NodeIds roots = program.results;
  roots.push_back(program.kept);
  std::erase(roots, kNoNode);
  const NodeIds ids = program.graph.reachable(roots);
  const auto place_of = [&](NodeId id) {
    return id == kNoNode ? -1 : static_cast<int>(std::ranges::lower_bound(ids, id) - ids.begin());
  };
  for (const NodeId id : ids) {
    Step step{program.graph[id]};
    std::ranges::transform(step.node.operands(), step.operands.begin(), place_of);
    if (step.node.op == Op::parameter) step.node.value = parameters[step.node.index];
    steps_.push_back(step);
  }
  for (const NodeId id : program.results) result_places_.push_back(place_of(id));
  kept_place_ = place_of(program.kept);
  has_lost_constant_ = has_lost_constant(program.graph, ids);
  if (has_lost_constant_ && reference != nullptr && !reference->has_lost_constant_) reference_ = reference;
}

bool Emulator::run(std::span<const double> i, std::span<const double> j) {
  const auto value_at = [&](int place) { return place < 0 ? 0 : steps_[place].in_kernel; };
  const auto is_kept = [&] { return kept_place_ < 0 || value_at(kept_place_) != 0; };
  left_range_ = false;
  evaluate(i, j, true);
  const bool kept = is_kept();
  if (!kept && !left_range_) return false;
  for (std::size_t n = 0; n < results_.size(); ++n) results_[n].bounded = kept ? value_at(result_places_[n]) : 0;

  if (reference_ != nullptr && reference_->run(i, j)) {
    for (std::size_t n = 0; n < results_.size(); ++n) results_[n].unbounded = reference_->results_[n].unbounded;
    return true;
  }
  if (left_range_) evaluate(i, j, false);
  for (std::size_t n = 0; n < results_.size(); ++n) results_[n].unbounded = value_at(result_places_[n]);
  return kept || is_kept();
}

void Emulator::evaluate(std::span<const double> i, std::span<const double> j, bool bounded) {
  for (Step& step : steps_) {
    const Node& node = step.node;
    long double value = node.value;
    if (!is_leaf(node.op)) {
      value = operate(step, bounded);
    } else if (node.stage != Stage::uniform) {
      value = (node.op == Op::input_j ? j : i)[node.index];
    }
    if (node.stage != Stage::inner) step.on_host = value = rounded<double>(value, bounded);
    // The far tail of an exp is 0 in any form of the formula, as users expect of a narrow kernel.
    const bool in_range = bounded || (node.stage == Stage::inner && is_exponential(node.op) && value < 1);
    step.in_kernel = arithmetic_.single ? rounded<float>(value, in_range) : rounded<double>(value, in_range);
  }
}

long double Emulator::operate(const Step& step, bool bounded) {
  const Op op = step.node.op;
  const bool inner = step.node.stage == Stage::inner;
  const auto operand = [&](int slot) {
    const Step& source = steps_[step.operands[slot]];
    return inner ? source.in_kernel : source.on_host;
  };
  // Some processors' estimates take subnormal numbers for 0, and the verdict must be the same on all.
  const bool estimated = op == Op::rsqrt || (arithmetic_.fast && (op == Op::sqrt || op == Op::reciprocal));
  const auto flushed = [&](long double value) {
    if (!bounded || !inner || !estimated || !(std::abs(value) < least_normal(arithmetic_.single))) return value;
    left_range_ = true;
    return 0 * value;
  };
  if (op == Op::fma) return operand(0) * operand(1) + operand(2);  // std::fma of long double is very slow
  return flushed(apply_operation(op, flushed(operand(0)), operand(1), operand(2)));
}

template <class Real>
long double Emulator::rounded(long double value, bool bounded) {
  using Limits = std::numeric_limits<Real>;
  const long double size = std::abs(value);
  if (size >= Limits::min() && size <= Limits::max()) return static_cast<Real>(value);
  if (size == 0 || !std::isfinite(size)) return value;
  left_range_ = true;
  if (bounded) return static_cast<Real>(value);
  int exponent = 0;
  const long double mantissa = static_cast<Real>(std::frexp(value, &exponent));
  return std::ldexp(mantissa, exponent);
}

void RangeLoss::add(int channel, Emulator::Result term) {
  if (!std::isfinite(term.unbounded)) return;
  Channel& sofar = channels_[channel];
  if (reduce_ == Reduce::sum) {
    sofar.error += difference(term);
    sofar.size += std::abs(term.unbounded);
    return;
  }
  // A logsumexp moves no further than its greatest term.
  const Op op = reduce_ == Reduce::min ? Op::min : Op::max;
  const Emulator::Result before = sofar.extreme.value_or(term);
  const Emulator::Result after{apply_operation(op, before.bounded, term.bounded, 0.0L),
                               apply_operation(op, before.unbounded, term.unbounded, 0.0L)};
  sofar = {difference(after), std::abs(after.unbounded) + (reduce_ == Reduce::logsumexp ? 1 : 0), after};
}

// A result that is itself below the normal range has few digits to lose.
long double RangeLoss::share(const Channel& channel) const {
  if (std::isinf(channel.error)) return kEndless;
  if (channel.size >= least_normal(single_)) return channel.error / channel.size;
  return channel.error > 2 * least_normal(single_) ? 1 : 0;
}

// The bound that docs/accuracy.md gives for adding up.
long double RangeLoss::tolerance() const { return single_ ? 1e-5L : 1e-14L; }

bool RangeLoss::matters() const {
  return std::ranges::any_of(channels_, [&](const Channel& channel) { return share(channel) > tolerance(); });
}

bool RangeLoss::is_total() const {
  return std::ranges::any_of(channels_, [&](const Channel& channel) { return share(channel) > 0.25L; });
}

bool RangeLoss::exceeds(const RangeLoss& other) const {
  for (std::size_t k = 0; k < channels_.size(); ++k) {
    if (share(channels_[k]) > std::max(tolerance(), 4 * other.share(other.channels_[k]))) return true;
  }
  return false;
}

}  // namespace everypair::detail
