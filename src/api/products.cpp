// The blocked products of a CPU and of tensor cores win early. A GPU's other loops are only portable, so without tensor
// cores it spells out all that compiles in a few seconds.
#include "everypair/api/products.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "everypair/api/names.hpp"
#include "everypair/api/sum_fields.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/formula/toolchain.hpp"

namespace everypair::detail {
namespace {

// Up to here, spelling them out is quicker than any loop.
constexpr int kFewAxes = 31;
constexpr int kFewWeights = 7;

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

bool has_tensor_cores() {
  constexpr int kAmpere = 80;
  return kToolchain.uses_nvrtc && std::stoi(std::string(kToolchain.flags)) >= kAmpere;
}

// Returns whether they serve. A thread of theirs holds four rows' terms and sums. Their r2 has other last bits in
// each order of a pair, so it may decide no cutoff, and no later sweep may compare with it.
bool choose_tensor_cores(const LoopLimits& limits, PairRequest& program) {
  constexpr int kMostHeld = 8;
  const bool loops_over_weights = std::ssize(program.weights) > kFewWeights && !limits.spells_out_weights;
  const bool pays_anyway = loops_over_weights || limits.reduce == Reduce::logsumexp;
  const bool loops_over_axes = program.dimensions > (pays_anyway ? kMostHeld : kFewAxes) && reads_distances(program) &&
                               !program.box && !program.cutoff && !is_compared(program) &&
                               !reads_single_axes(program, {});
  if (!loops_over_weights && limits.fields > kMostHeld) return false;
  if (!loops_over_axes && !(pays_anyway && program.dimensions <= kMostHeld)) return false;
  program.loops_over_axes = loops_over_axes;
  program.loops_over_weights = loops_over_weights;
  return program.on_tensor_cores = true;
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
    const auto values = column.place() == Place::host ? column.as<const double>() : std::span<const double>();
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
  if (has_tensor_cores() && limits.allows_tensor_cores && later.empty() && choose_tensor_cores(limits, program)) return;
  const bool spells_out_axes = limits.spells_out_axes || program.box;
  const bool prefers_that = kToolchain.on_gpu || limits.prefers_axes_spelled_out || reads_single_axes(program, later);
  const int most_axes = spells_out_axes || prefers_that ? kMostUnrolled : kFewAxes;
  const int most_weights = limits.spells_out_weights ? kMostUnrolled : (kToolchain.on_gpu ? 64 : kFewWeights);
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
}

}  // namespace everypair::detail
