// Under the sum, derivatives are further channels of the one sweep.
#include "everypair/api/sum_fields.hpp"

#include <algorithm>
#include <utility>

#include "everypair/api/names.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

// In the order of the program's channels.
void name_fields(const Formula& formula, const PairBinding& binding, const PairRequest& request, SumProblem& problem) {
  const std::vector<std::string>& inputs = binding.names.inputs;
  std::vector<std::string>& fields = problem.fields;
  if (request.weights.empty()) fields = formula.output_names;
  while (fields.size() < request.weights.size()) fields.push_back(fmt::format("value_{}", fields.size() + 1));
  const std::size_t outputs = fields.size();
  constexpr int kMostVirialAxes = 16;
  if (request.virial && binding.axes > kMostVirialAxes)
    refuse("--virial takes a position of {} columns at most, not {}", kMostVirialAxes, binding.axes);
  for (int n = 0; request.virial && n < binding.axes * binding.axes; ++n) {
    fields.push_back("w_" + inputs[n / binding.axes] + inputs[n % binding.axes]);
  }
  for (const int parameter : request.parameter_gradient) fields.push_back("d_" + binding.parameter_name(parameter));
  problem.outputs = static_cast<int>(fields.size());
  problem.bare_outputs = static_cast<int>(fields.size() - outputs);
  for (int axis = 0; request.forces && axis < binding.axes; ++axis) fields.push_back('f' + inputs[axis]);
  for (const int input : request.gradient) fields.push_back("d_" + inputs[input]);
  if (fields.size() > std::max<std::size_t>(kMostSumChannels, request.weights.size()))
    refuse("a sum has at most {} outputs and gradients", kMostSumChannels);
  require_distinct(fields);
}

// Takes the derivatives out of the program and the problem of another reduction than the sum.
ReductionGradient take_gradient(PairRequest& program, SumProblem& problem) {
  const int outputs = problem.outputs - problem.bare_outputs;
  ReductionGradient gradient{{problem.fields.begin() + outputs, problem.fields.end()}};
  if (gradient.fields.empty()) return gradient;
  for (const int parameter : std::exchange(program.parameter_gradient, {})) {
    gradient.variables.push_back({.meaning = {Op::parameter, parameter}, .is_shared = true});
  }
  const bool one_set = program.to_column != ToColumn::nothing;
  for (int axis = 0; program.forces && axis < program.dimensions; ++axis) {
    gradient.variables.push_back({.meaning = {Op::input_i, axis}, .of_j = one_set, .negated = true});
  }
  for (const int input : std::exchange(program.gradient, {}))
    gradient.variables.push_back({.meaning = {Op::input_i, input}, .of_j = one_set});
  program.forces = false;
  program.backward = {problem.options.reduce, problem.options.mirror == Mirror::minus};
  if (program.backward->negates_columns && problem.options.self)
    refuse("--mirror minus with --self has a gradient only under --reduce sum");
  problem.fields.resize(problem.outputs = outputs);
  problem.bare_outputs = 0;
  return gradient;
}

// Whether it matters which row of a pair is row i. At a kink in its own axes, even a symmetric function gives the two
// rows forces that depend on it.
bool is_oriented(const PairRequest& program) {
  const auto is_of_axis = [&](Meaning meaning) {
    return meaning.op == Op::displacement || meaning.op == Meaning::kDot ||
           ((meaning.op == Op::input_i || meaning.op == Op::input_j) && meaning.index < program.dimensions);
  };
  return program.to_column != ToColumn::swapped ||
         ((program.forces || program.virial) && std::ranges::any_of(program.meanings, is_of_axis));
}

}  // namespace

ReductionGradient settle_fields(const SumInput& input, const Formula& formula, PairBinding& binding,
                                PairRequest& program, SumProblem& problem) {
  problem.is_oriented = is_oriented(program);
  name_fields(formula, binding, program, problem);
  const Reduce reduce = problem.options.reduce;
  ReductionGradient gradient = reduce == Reduce::sum ? ReductionGradient{} : take_gradient(program, problem);
  if (input.totals_only && reduce != Reduce::sum && gradient.fields.empty()) {
    refuse("--total needs --reduce sum, not {}", kReduceNames.at(static_cast<int>(reduce)));
  }
  if (input.backward != nullptr) {
    program.backward = bind_backward(*input.backward, input.queries.has_value(), binding, problem);
    if (problem.options.reduce == Reduce::sum) program.kind = KernelKind::sum;
  }
  if (input.as_typed || is_compared(program)) program.arithmetic = program.arithmetic.typed();
  return gradient;
}

}  // namespace everypair::detail
