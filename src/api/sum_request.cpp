// Checks a sum's box, cutoff and columns, and puts its problem together.
#include "everypair/api/sum_request.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "everypair/api/names.hpp"
#include "everypair/api/sum_stages.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/row_runs.hpp"
#include "everypair/formula/nearest_image.hpp"
#include "everypair/plan/spatial_frame.hpp"

namespace everypair::detail {
namespace {

// So that r2 decides exactly as r >= cutoff would.
template <class Real>
double least_square_left_out(double typed_cutoff) {
  const Real cutoff = std::max(static_cast<Real>(typed_cutoff), std::numeric_limits<Real>::denorm_min());
  Real square = cutoff * cutoff;
  while (square > 0 && std::sqrt(std::nextafter(square, Real{0})) >= cutoff) square = std::nextafter(square, Real{0});
  while (std::sqrt(square) < cutoff) square = std::nextafter(square, std::numeric_limits<Real>::infinity());
  return square;
}

PeriodicBox checked_box(const SumRequest& request, const SumInput& input, const PairBinding& binding) {
  const std::optional<double> cutoff = request.cutoff;
  if (cutoff && !(*cutoff > 0)) refuse("--cutoff must be above 0, not {}", *cutoff);
  if (request.box.empty() && !input.cell) return {};
  if (!cutoff && !request.virial && !binding.names.uses_geometry()) {
    refuse("--box would change nothing: the formula uses none of r, r2, dx, ...");
  }
  PeriodicBox box = input.cell ? input.cell(std::span(binding.names.inputs).first(binding.axes))
                               : PeriodicBox(request.box, binding.axes);
  if (cutoff) box.require_within_half("--cutoff", *cutoff);
  return box;
}

// Those of the cutoff and the box, the named ones, and those of a skewed cell.
std::vector<double> all_parameters(const Call& call, std::optional<double> cutoff, const PeriodicBox& box,
                                   const PairBinding& binding, Skew skew) {
  std::vector<double> parameters(binding.parameter_number(0), 0);
  const auto square_of = call.real == Type::f32 ? least_square_left_out<float> : least_square_left_out<double>;
  parameters[kCutoffParameter] = cutoff ? square_of(*cutoff) : std::numeric_limits<double>::quiet_NaN();
  for (int axis = 0; axis < std::min<std::int64_t>(binding.axes, std::ssize(box.lengths())); ++axis) {
    const double length = box.lengths()[axis];
    if (std::isinf(length)) continue;
    parameters[box_parameter(axis)] = length;
    parameters[box_parameter(axis) + 1] = 1 / length;
  }
  parameters.insert(parameters.end(), binding.parameters.begin(), binding.parameters.end());
  if (skew == Skew::none) return parameters;
  const std::vector<double> cell = cell_parameters(box, skew);
  parameters.insert(parameters.end(), cell.begin(), cell.end());
  return parameters;
}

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

std::shared_ptr<const SpatialFrame> frame_of(const Call& call, double cutoff, const PeriodicBox& box, int axes,
                                             const LeafValues& values, const SumProblem& problem) {
  const PositionedRows input{std::span(values.inputs_j).first(axes), problem.rows, problem.options.drop};
  std::optional<PositionedRows> queries;
  if (problem.queries) queries = {std::span(values.inputs_i).first(axes), *problem.queries, problem.dropped_queries};
  return frame_for_cutoff(cutoff, box, call.real, input, queries);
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
    if (sources[n].column >= 0) columns[sources[n].column] = arrays[n].as<const double>();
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
  LeafValues values{.inputs_j = read_sources(input, input.table, binding.sources_j, problem.rows)};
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

// A later sweep sets each term against its row's result, so both must compute it alike, to the last bit.
bool is_compared(const PairRequest& program) { return program.backward && program.backward->reduce != Reduce::sum; }

// Gives the problem its fields, and the program its derivatives, but for those that take later sweeps.
ReductionGradient settle_channels(const SumInput& input, const Formula& formula, PairBinding& binding,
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

LoopLimits loop_limits(const SumInput& input, const PairRequest& program, const SumProblem& problem,
                       bool has_pair_values) {
  const bool has_derivatives =
      problem.fields.size() > program.weights.size() || (program.backward && !program.backward->steps.empty());
  return {.spells_out_axes = has_pair_values || problem.frame || input.as_typed,
          .spells_out_weights = has_pair_values || problem.frame || has_derivatives,
          .prefers_axes_spelled_out = input.keeps_to_grid || problem.options.only || is_compared(program)};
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
  ReductionGradient gradient = settle_channels(input, function.formula, binding, program, *problem);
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
