// Reads a sum's columns, and puts its problem together step by step.
#include "everypair/api/sum_request.hpp"

#include <algorithm>
#include <cmath>

#include "everypair/api/sum_fields.hpp"
#include "everypair/api/sum_geometry.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/row_runs.hpp"

namespace everypair::detail {
namespace {

PairRequest program_request(const Call& call, const SumRequest& request, const SumInput& input,
                            const PairBinding& binding, const PeriodicBox& box) {
  const ToColumn in_one_set = request.options.mirror == Mirror::swap ? ToColumn::swapped : ToColumn::same;
  const Skew skew = request.cutoff ? Skew::rounded : Skew::searched;
  return {.meanings = binding.names.meanings,
          .dimensions = binding.names.dimensions,
          .to_column = input.queries ? ToColumn::nothing : in_one_set,
          .box = box.is_given(),
          .cutoff = request.cutoff.has_value(),
          .forces = request.forces && !input.totals_only,
          .gradient = input.totals_only ? std::vector<int>{} : binding.gradient,
          .arithmetic = call.arithmetic(request.fast_math),
          .kind = request.options.reduce == Reduce::sum ? KernelKind::sum : KernelKind::other_reductions,
          .skew = box.is_skewed() ? skew : Skew::none,
          .virial = request.virial,
          .parameter_gradient = binding.parameter_gradient};
}

// Sets `rows`, and returns an array for each source. A column that several use is read once.
std::vector<Array> read_sources(const SumInput& input, const TableHeader& header,
                                const std::vector<InputSource>& sources, std::int64_t& rows) {
  std::vector<int> columns;
  std::map<int, std::size_t> places;
  for (const InputSource& source : sources) {
    if (source.column >= 0 && places.emplace(source.column, columns.size()).second) columns.push_back(source.column);
  }
  const Table table = input.read(header, columns);
  rows = table.rows;
  std::vector<Array> arrays;
  arrays.reserve(sources.size());
  for (const InputSource& source : sources) {
    if (source.given.size() > 0 && source.given.size() != rows) {
      refuse("{} has {} rows, but {} has {}", input.times.columns.empty() ? "the gradient" : input.times.name,
             source.given.size(), header.name, rows);
    }
    const Array& held = source.column < 0 ? source.given : table.columns[places.at(source.column)];
    arrays.push_back(source.column < 0 && held.size() == 0 ? Array::scalar(source.value) : held);
  }
  return arrays;
}

// A row that takes part in no pair may lack values. `dropped` is null for queries.
void refuse_nan(const TableHeader& header, const std::vector<InputSource>& sources, const std::vector<Array>& arrays,
                const std::vector<std::int64_t>* dropped) {
  std::map<int, std::span<const double>> columns;
  for (std::size_t n = 0; n < sources.size(); ++n) {
    if (sources[n].column >= 0 && arrays[n].place() == Place::host)
      columns[sources[n].column] = arrays[n].as<const double>();
  }
  std::vector<std::int64_t> exempt = dropped != nullptr ? *dropped : std::vector<std::int64_t>{};
  std::ranges::sort(exempt);
  for (const auto& column : columns) {
    const std::span<const double> values = column.second;
    for_row_runs(std::ssize(values), [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t row = first; row < end; ++row) {
        if (!std::isnan(values[row]) || std::ranges::binary_search(exempt, row)) continue;
        refuse("{}: row {} (from 0) has NaN or nothing in column {}; {}pass --allow-nonfinite", header.name, row,
               header.columns[column.first], dropped != nullptr ? "add it to --drop, or " : "");
      }
    });
  }
}

// Gives the problem its sizes and lists.
LeafValues read_values(const SumInput& input, const PairBinding& binding, SumProblem& problem) {
  LeafValues values{.inputs_j = read_sources(input, input.table, binding.sources_j, problem.rows),
                    .device = input.device};
  values.inputs_i = input.queries ? read_sources(input, *input.queries, binding.sources_i, problem.queries.emplace())
                                  : values.inputs_j;
  if (input.read_lists) input.read_lists(problem);
  validate_rows_and_options(problem);
  if (problem.options.allow_nonfinite) return values;
  refuse_nan(input.table, binding.sources_j, values.inputs_j, &problem.options.drop);
  if (input.queries) refuse_nan(*input.queries, binding.sources_i, values.inputs_i, nullptr);
  return values;
}

// Only the plain sums of a built-in share their functors.
bool is_plain_builtin(const SumRequest& request, const PairFunction& function, const SumInput& input) {
  return function.builtin != nullptr && request.grad.empty() && !request.virial && input.times.columns.empty() &&
         !input.as_typed && input.backward == nullptr && (!request.forces || request.options.reduce == Reduce::sum);
}

LoopLimits loop_limits(const SumInput& input, const PairRequest& program, const SumProblem& problem,
                       bool has_pair_values) {
  const bool has_derivatives =
      problem.fields.size() > program.weights.size() || (program.backward && !program.backward->steps.empty());
  return {.spells_out_axes = has_pair_values || problem.frame || input.as_typed,
          .spells_out_weights = has_pair_values || problem.frame || has_derivatives,
          .prefers_axes_spelled_out = input.keeps_to_grid || problem.options.only || is_compared(program),
          .allows_tensor_cores =
              !has_pair_values && !problem.frame && !input.as_typed && !input.keeps_to_grid && !problem.options.only,
          .fields = problem.fields.size(),
          .reduce = problem.options.reduce};
}

}  // namespace

const PairFunction& check_sum(const Call& call, const SumRequest& request) {
  if (request.virial && request.options.reduce != Reduce::sum) {
    refuse("--virial needs --reduce sum, not {}", kReduceNames.at(static_cast<int>(request.options.reduce)));
  }
  thread_local std::string last_key;
  thread_local PairFunction function;
  if (std::string key = call.formula_file + '\0' + request.formula; key != last_key) {
    function = parse_pair_function(call, request.formula, "--pair");
    last_key = std::move(key);
  }
  return function;
}

// The columns that no term needs are freed on return.
std::shared_ptr<const SumProblem> bind_sum(const Call& call, const SumRequest& request, const PairFunction& function,
                                           const SumInput& input) {
  // On a GPU, one thread's passes over a million rows would add a third to their sum.
  const PassThreads threads(call.threads);
  const bool is_builtin = is_plain_builtin(request, function, input);
  PairBinding binding = bind_pair(call, request, function, input.table, input.queries, is_builtin);
  const PeriodicBox box = checked_box(request, input, binding);
  PairRequest program = program_request(call, request, input, binding, box);
  program.weights = bind_weights(input.times, request, function.formula, call.real, input.queries.has_value(), binding);
  auto problem = std::make_shared<SumProblem>(SumProblem{.options = request.options});
  ReductionGradient gradient = settle_fields(input, function.formula, binding, program, *problem);
  if (is_builtin && program.dimensions == kBuiltinDimensions) program = as_builtin(program);
  if (box.is_skewed()) program.cell_parameter = binding.parameter_number(binding.parameters.size());

  LeafValues values = read_values(input, binding, *problem);
  values.parameters = all_parameters(call, request.cutoff, box, binding, program.skew);
  const bool transposed = program.backward && program.backward->transposed;
  if (transposed) transpose(*problem, values);
  std::shared_ptr<const ValuedPairs> valued;
  if (!request.pair_values.pairs.empty() || !request.pair_values.values.empty()) {
    valued = std::make_shared<ValuedPairs>(call, request.pair_values, binding, transposed, *problem);
  }
  const bool can_spell_out = std::max<std::int64_t>(program.dimensions, std::ssize(program.weights)) <= kMostUnrolled;
  if (request.cutoff && can_spell_out && !problem->options.only && !input.keeps_to_grid) {
    problem->frame = frame_of(call, *request.cutoff, box, binding.axes, values, *problem);
  }
  choose_loops(loop_limits(input, program, *problem, valued != nullptr), gradient.variables, program);
  set_functions(call, {function, binding, program, values, valued, std::move(gradient)}, *problem);
  return call.compile_only ? nullptr : problem;
}

}  // namespace everypair::detail
