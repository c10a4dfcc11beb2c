// Checks a sum's box, cutoff and columns, and puts its problem together.
#include "everypair/api/sum_request.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "everypair/api/names.hpp"
#include "everypair/api/sum_function.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/row_runs.hpp"

namespace everypair::detail {
namespace {

// So that r2 decides exactly as r >= cutoff would.
template <class Real>
double least_square_left_out(double typed_cutoff) {
  const auto cutoff = static_cast<Real>(typed_cutoff);
  Real square = cutoff * cutoff;
  while (square > 0 && std::sqrt(std::nextafter(square, Real{0})) >= cutoff) square = std::nextafter(square, Real{0});
  while (std::sqrt(square) < cutoff) square = std::nextafter(square, std::numeric_limits<Real>::infinity());
  return square;
}

// The parameters that come before the named ones.
std::vector<double> geometry_parameters(const Call& call, const SumRequest& request, const SumInput& input,
                                        const PairBinding& binding) {
  std::vector<double> parameters(first_named_parameter(binding.names.dimensions), 0);
  parameters[kCutoffParameter] = std::numeric_limits<double>::quiet_NaN();
  const std::optional<double> cutoff = request.cutoff;
  if (cutoff) {
    if (!(*cutoff > 0)) refuse("--cutoff must be above 0, not {}", *cutoff);
    parameters[kCutoffParameter] =
        call.real == Type::f32 ? least_square_left_out<float>(*cutoff) : least_square_left_out<double>(*cutoff);
  }

  if (request.box.empty() && !input.cell) return parameters;
  if (!cutoff && !binding.names.uses_geometry())
    refuse("--box would change nothing: the formula uses none of r, r2, dx, ...");
  const PeriodicBox box = input.cell ? input.cell(std::span(binding.names.inputs).first(binding.axes))
                                     : PeriodicBox(request.box, binding.axes);
  if (box.is_skewed()) refuse("--box: the cell is triclinic, and a sum's box must have its edges along x, y and z");
  if (cutoff) box.require_within_half("--cutoff", *cutoff);
  for (int axis = 0; axis < binding.axes; ++axis) {
    const double length = box.lengths()[axis];
    if (std::isinf(length)) continue;
    parameters[box_parameter(axis)] = length;
    parameters[box_parameter(axis) + 1] = 1 / length;
  }
  return parameters;
}

PairRequest program_request(const Call& call, const SumRequest& request, const SumInput& input,
                            const PairBinding& binding) {
  const ToColumn in_one_set = request.options.mirror == Mirror::swap ? ToColumn::swapped : ToColumn::same;
  return {.meanings = binding.names.meanings,
          .dimensions = binding.names.dimensions,
          .to_column = input.queries ? ToColumn::nothing : in_one_set,
          .box = !request.box.empty() || input.cell,
          .cutoff = request.cutoff.has_value(),
          .forces = request.forces && !input.totals_only,
          .gradient = input.totals_only ? std::vector<int>{} : binding.gradient,
          .arithmetic = call.arithmetic(request.fast_math),
          .kind = request.options.reduce == Reduce::sum ? KernelKind::sum : KernelKind::other_reductions};
}

std::vector<std::string> fields_of(const Formula& formula, const PairBinding& binding, const PairRequest& request) {
  std::vector<std::string> fields = formula.output_names;
  for (int axis = 0; request.forces && axis < binding.axes; ++axis) fields.push_back('f' + binding.names.inputs[axis]);
  for (const int input : request.gradient) fields.push_back("d_" + binding.names.inputs[input]);
  require_distinct(fields);
  return fields;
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
    arrays.push_back(source.column < 0 ? Array::scalar(source.value) : table.columns[places.at(source.column)]);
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

}  // namespace

const PairFunction& check_sum(const Call& call, const SumRequest& request) {
  const char* const derivative = request.forces ? "--forces" : request.grad.empty() ? nullptr : "--grad";
  if (derivative != nullptr && request.options.reduce != Reduce::sum) {
    refuse("{} needs --reduce sum, not {}", derivative, kReduceNames.at(static_cast<int>(request.options.reduce)));
  }
  thread_local std::string last_key;
  thread_local PairFunction function;
  if (std::string key = call.formula_file + '\0' + request.formula; key != last_key) {
    function = parse_pair_function(call, request.formula, "--pair");
    last_key = std::move(key);
  }
  if (derivative != nullptr) require_single_output(function.formula, derivative);
  return function;
}

// The columns that no term needs are freed on return.
std::shared_ptr<const SumProblem> bind_sum(const Call& call, const SumRequest& request, const PairFunction& function,
                                           const SumInput& input) {
  // On a GPU, one thread's passes over a million rows would add a third to their sum.
  const PassThreads threads(call.threads);
  const bool is_builtin = function.builtin != nullptr && request.grad.empty() && !input.as_typed;
  const PairBinding binding = bind_pair(call, request, function, input.table, input.queries, is_builtin);
  PairRequest program = program_request(call, request, input, binding);
  if (input.as_typed) program.arithmetic = program.arithmetic.typed();
  if (is_builtin && program.dimensions == kBuiltinDimensions) program = as_builtin(program);
  auto problem = std::make_shared<SumProblem>(SumProblem{.options = request.options});
  problem->fields = fields_of(function.formula, binding, program);
  problem->outputs = static_cast<int>(function.formula.outputs.size());
  std::vector<double> parameters = geometry_parameters(call, request, input, binding);
  parameters.insert(parameters.end(), binding.parameters.begin(), binding.parameters.end());

  LeafValues values = read_values(input, binding, *problem);
  values.parameters = std::move(parameters);
  return set_function(call, function, binding, program, values, *problem) ? problem : nullptr;
}

}  // namespace everypair::detail
