// A CPU's blocked products win early. A GPU's loops are only portable, so it spells out all that compiles in a few
// seconds.
#include "everypair/api/products.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "everypair/api/names.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/formula/toolchain.hpp"

namespace everypair::detail {
namespace {

bool reads_distances(const PairRequest& program) {
  return program.cutoff || std::ranges::any_of(program.meanings, [](Meaning meaning) {
           return meaning.op != Op::parameter && meaning.op != Op::input_i && meaning.op != Op::input_j;
         });
}

// Which a functor does best from the differences that also give its r2.
bool reads_single_axes(const PairRequest& program, const std::vector<Variable>& later) {
  const auto is_axis = [&](int input) { return input < program.dimensions; };
  const auto has_axis = [&](const std::vector<Variable>& variables) {
    return std::ranges::any_of(
        variables, [&](const Variable& by) { return by.meaning.op != Op::parameter && is_axis(by.meaning.index); });
  };
  return program.forces || program.virial || std::ranges::any_of(program.gradient, is_axis) ||
         std::ranges::count(program.meanings, Op::displacement, &Meaning::op) > 0 || has_axis(later) ||
         (program.backward && std::ranges::any_of(program.backward->steps, has_axis, &Pullback::variables));
}

}  // namespace

std::vector<int> bind_weights(const Weights& weights, const SumRequest& request, const Formula& formula, Type real,
                              bool has_queries, PairBinding& binding) {
  if (weights.columns.empty()) return {};
  require_single_output(formula, "--times");
  if (request.options.reduce != Reduce::sum) refuse("--times needs --reduce sum");
  if (request.options.mirror != Mirror::swap) refuse("--times and --mirror do not go together");
  if (weights.columns.size() > kMostWeights) {
    refuse("{} has {} columns, and --times takes {} at most", weights.name, weights.columns.size(), kMostWeights);
  }
  const double most = real == Type::f32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  std::vector<int> inputs;
  for (const Array& column : weights.columns) {
    const std::span<const double> values = column.as<const double>();
    const auto bad = std::ranges::find_if(values, [&](double value) { return !(std::abs(value) <= most); });
    if (bad != values.end()) {
      refuse("{}: row {} (from 0) has {} in column {}, and weights must be finite{}", weights.name,
             bad - values.begin(), *bad, inputs.size() + 1, std::isfinite(*bad) ? " in single precision" : "");
    }
    inputs.push_back(static_cast<int>(binding.names.inputs.size()));
    binding.names.inputs.push_back(fmt::format("times:{}", inputs.size()));
    binding.sources_j.push_back({.given = column});
    binding.sources_i.push_back(has_queries ? InputSource{} : binding.sources_j.back());
  }
  return inputs;
}

void choose_loops(const LoopLimits& limits, const std::vector<Variable>& later, PairRequest& program) {
  const bool spells_out_axes = limits.spells_out_axes || program.box;
  const bool prefers_that = kToolchain.on_gpu || limits.prefers_axes_spelled_out || reads_single_axes(program, later);
  const int most_axes = spells_out_axes || prefers_that ? kMostUnrolled : 31;
  const int most_weights = limits.spells_out_weights ? kMostUnrolled : (kToolchain.on_gpu ? 64 : 7);
  program.loops_over_axes = program.dimensions > most_axes && reads_distances(program);
  program.loops_over_weights = std::ssize(program.weights) > most_weights;
  if (program.loops_over_axes && spells_out_axes) {
    refuse("the position has {} columns; with a box, pair values or a search's formula it may have {} at most",
           program.dimensions, kMostUnrolled);
  }
  if (program.loops_over_weights && limits.spells_out_weights) {
    refuse("--times has {} columns; with more than {} it takes no gradient or pair values", program.weights.size(),
           kMostUnrolled);
  }
  // The check of the data's range would have to emulate every axis.
  if (program.loops_over_axes) program.arithmetic = program.arithmetic.typed();
}

}  // namespace everypair::detail
