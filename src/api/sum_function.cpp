// The programs, quickest first: with exp and sqrt factored by row, regrouped alone, and as typed.
#include "everypair/api/sum_function.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "everypair/core/rounding.hpp"
#include "everypair/core/row_runs.hpp"
#include "everypair/formula/bytecode_writer.hpp"
#include "everypair/formula/digits_check.hpp"
#include "everypair/formula/range_bound.hpp"
#include "everypair/jobs/interpreted.hpp"
#include "everypair/plan/spatial_frame.hpp"

namespace everypair::detail {
namespace {

// Whether another value of a parameter could change which requirements are met.
bool requirements_follow_settings(const FormulaProgram& program, const PairBinding& binding) {
  NodeIds terms;
  terms.reserve(program.required.size());
  for (const Requirement& required : program.required) terms.push_back(required.term);
  return std::ranges::any_of(program.graph.reachable(terms), [&](NodeId id) {
    const Node node = program.graph[id];
    return node.op == Op::parameter || (node.op == Op::input_i && binding.sources_i[node.index].column < 0) ||
           (node.op == Op::input_j && binding.sources_j[node.index].column < 0);
  });
}

PairSet pairs_of(const SumProblem& problem, const FormulaProgram& program, int dimensions) {
  const SumOptions& options = problem.options;
  PairSet pairs{.rows = problem.rows,
                .queries = problem.queries,
                .dimensions = dimensions,
                .channels = static_cast<int>(std::min(problem.fields.size(), program.results.size() / 2)),
                .reduce = options.reduce,
                .negates_columns = options.mirror == Mirror::minus,
                .dropped = options.drop,
                .counts = pair_filter(problem)};
  if (!options.only) return pairs;
  auto& listed = pairs.listed.emplace();
  for (const RowPair pair : *options.only) listed.push_back({pair.i, pair.j});
  for (std::int64_t row = 0; options.self && row < problem.rows; ++row) listed.push_back({row, row});
  return pairs;
}

// Columns are read as doubles, so the readers know nothing of single precision. A rounded integer matters only where a
// comparison or a jump depends on it, as on an id; a rounded weight is as good as any other float.
std::optional<std::string> rounded_key(const FormulaProgram& typed, const PairBinding& binding,
                                       const LeafValues& values, const PairSet& pairs) {
  const auto is_integer = [](double x) { return std::abs(x) < 0x1p53 && x == std::trunc(x); };
  const auto is_rounded = [](double x) { return loses_digits(static_cast<std::uint64_t>(std::abs(x)), Type::f32); };
  NodeIds roots = typed.results;
  std::erase(roots, kNoNode);
  const std::vector<bool> decisive = typed.graph.decisive(roots);
  for (const NodeId id : typed.graph.reachable(roots)) {
    const Node node = typed.graph[id];
    if (!decisive[id] || (node.op != Op::input_i && node.op != Op::input_j)) continue;
    if (node.index < binding.axes && binding.names.uses_geometry()) continue;
    const Array& input = (node.op == Op::input_i ? values.inputs_i : values.inputs_j)[node.index];
    if (input.place() == Place::device && values.facts_of(input).fits_single) continue;
    const auto column = (input.place() == Place::device ? values.device->on_host(input) : input).as<const double>();
    const auto found = std::ranges::find_if(column, is_rounded);
    if (found == column.end() || !std::ranges::all_of(column, is_integer)) continue;
    const char* const side = pairs.queries && node.op == Op::input_i ? "query" : "row";
    return rounding_warning(fmt::format("{} {}", side, found - column.begin()), binding.names.inputs[node.index],
                            fmt::format("{:.0f}", *found), Type::f32);
  }
  return std::nullopt;
}

void warn_of_single(const Call& call, const FormulaProgram& typed, const PairBinding& binding, const LeafValues& values,
                    const PairSet& pairs) {
  if (const auto lost = find_lost_digits(typed, values, pairs)) {
    call.warn(fmt::format(
        "positions lose their digits in single precision: {0} = {1} becomes {2}, which is too coarse for the "
        "distances between rows; subtract an offset from {0}, or pass --precision double",
        binding.names.inputs[lost->input], lost->value, static_cast<double>(static_cast<float>(lost->value))));
  } else if (const auto warning = rounded_key(typed, binding, values, pairs)) {
    call.warn(*warning);
  }
}

// Columns on the device come to the host only where bounds prove nothing. An overflow may wait for the result, since
// a sum of theirs that is refused runs again from the host.
RangeVerdict range_verdict(const FormulaProgram& regrouped, const FormulaProgram& typed, const LeafValues& values,
                           const PairSet& pairs, const SumOptions& options) {
  const bool overflow_is_seen = options.reduce == Reduce::sum && !options.allow_nonfinite;
  if (values.device && stays_in_range(regrouped, values, overflow_is_seen)) return {};
  return check_pair_range(regrouped, typed, values.on_host(), pairs);
}

// Collective. Whether the data need the formula as typed. The root decides, since C libraries may round differently.
bool check_data(const Call& call, const FormulaProgram& regrouped, const FormulaProgram& typed,
                const PairBinding& binding, const LeafValues& values, const SumProblem& problem) {
  // A sample would have to emulate every axis.
  if (regrouped.looped_axes > 0) return !stays_in_range(regrouped, values);
  const State decision = call.ranks.from_root([&] {
    const bool single = typed.arithmetic.single;
    const PairSet pairs = pairs_of(problem, typed, binding.axes);
    const RangeVerdict verdict = range_verdict(regrouped, typed, values, pairs, problem.options);
    if (verdict.as_typed) call.note("the formula runs as typed, since regrouping it would underflow or overflow");
    if (verdict.lost_row) {
      call.warn(fmt::format("the formula underflows or overflows {} precision at {} {}; {}rescale the units",
                            single ? "single" : "double", problem.queries ? "query" : "row", *verdict.lost_row,
                            single ? "pass --precision double, or " : ""));
    }
    if (single) warn_of_single(call, typed, binding, values, pairs);
    return State{{"as_typed", Array::scalar<std::uint8_t>(verdict.as_typed)}};
  });
  return scalar<std::uint8_t>(decision, "as_typed") != 0;
}

using SharedProgram = std::shared_ptr<const FormulaProgram>;

// Making a program takes longer than a small sum, so each thread keeps those of its recent calls.
SharedProgram program_for(const Formula& formula, const PairRequest& request) {
  struct Recent {
    std::string text;
    PairRequest request;
    SharedProgram program;
  };
  constexpr std::size_t kMostRecent = 64;
  thread_local std::deque<Recent> recents;
  for (const Recent& recent : recents) {
    if (recent.text == formula.typed.text && recent.request == request) return recent.program;
  }
  recents.push_front({formula.typed.text, request, std::make_shared<FormulaProgram>(pair_program(formula, request))});
  if (recents.size() > kMostRecent) recents.pop_back();
  return recents.front().program;
}

// Collective. `spare` gets the kernels for runs with other data or settings.
SharedProgram choose_program(const Call& call, const Formula& formula, const PairBinding& binding,
                             const PairRequest& request, const LeafValues& values, const SumProblem& problem,
                             std::vector<KernelSource>& spare) {
  SharedProgram program = program_for(formula, request);
  if (!program->required.empty()) {
    const bool other_may_serve = call.compile_only || requirements_follow_settings(*program, binding);
    PairRequest unfactored = request;
    unfactored.factor = false;
    SharedProgram other = program_for(formula, unfactored);
    if (!meets_requirements(*program, values)) std::swap(program, other);
    if (other_may_serve) spare.push_back(other->source);
  }

  PairRequest as_typed = request;
  as_typed.arithmetic = request.arithmetic.typed();
  SharedProgram typed = program_for(formula, as_typed);
  if (call.compile_only) {
    spare.push_back(typed->source);
  } else if (check_data(call, *program, *typed, binding, values, problem)) {
    spare.clear();
    return typed;
  }
  return program;
}

SumFunction function_of(const Call& call, const SharedProgram& program, const PairRequest& request, KernelNeed need) {
  return {program, provide_kernel(call, *program, std::move(need)), request.loops_over_axes ? request.dimensions : 0,
          request.loops_over_weights ? request.weights : std::vector<int>{}};
}

Array in_precision(const LeafValues& values, const Array& doubles, Type type) {
  if (doubles.place() == Place::device) return values.device->apply(Op::input, {doubles}, type);
  if (type == Type::f64) return doubles;
  Array floats(type, doubles.size());
  for_row_runs(doubles.size(), [&](std::int64_t first, std::int64_t end) {
    std::copy_n(doubles.as<const double>().begin() + first, end - first, floats.as<float>().begin() + first);
  });
  return floats;
}

bool reads_input(const FormulaProgram& program, int input) {
  NodeIds roots = program.results;
  roots.push_back(program.kept);
  std::erase(roots, kNoNode);
  return std::ranges::binary_search(program.graph.reachable(roots), program.inputs.at(input));
}

}  // namespace

double pair_count(const SumProblem& problem) {
  if (problem.options.only) return static_cast<double>(problem.options.only->size());
  if (problem.frame) return problem.frame->listed_pairs;
  return static_cast<double>(problem.rows) * static_cast<double>(problem.queries.value_or(problem.rows / 2));
}

SumFunction choose_function(const Call& call, const PairFunction& function, const PairBinding& binding,
                            const PairRequest& request, const LeafValues& values, const SumProblem& problem) {
  LeafValues read = values;
  for (const int weight : request.weights) {
    if (request.loops_over_weights) read.inputs_i[weight] = read.inputs_j[weight] = Array::scalar(0.0);
  }
  std::vector<KernelSource> spare;
  const SharedProgram program = choose_program(call, function.formula, binding, request, read, problem, spare);
  return function_of(call, program, request, {pair_count(problem), std::move(spare), function.builtin != nullptr});
}

SumFunction typed_function(const Call& call, const Formula& formula, PairRequest request, double pairs) {
  request.arithmetic = request.arithmetic.typed();
  return function_of(call, program_for(formula, request), request, {pairs});
}

void SumFunction::fill(const LeafValues& values, SumProblem& problem) const {
  const Graph& graph = program->graph;
  const Type type = program->arithmetic.single ? Type::f32 : Type::f64;
  problem.functor = functor_of(*program, values, type);
  if (make != nullptr) {
    make(&problem.kernel);
  } else {
    problem.functor_sample = problem.functor;
    problem.functor = interpret(pair_bytecode(*program, problem.functor), problem.kernel);
  }
  problem.formula = program->source.functor;
  // A plain column is converted once for both sides.
  std::map<std::pair<const void*, std::int64_t>, Array> converted;
  const auto convert = [&](const Array& column) {
    const auto [place, is_new] = converted.try_emplace({column.data(), column.size()});
    if (is_new) place->second = in_precision(values, column, type);
    return place->second;
  };
  const auto values_of = [&](NodeId term) {
    const Node node = graph[term];
    if (node.op != Op::input_i && node.op != Op::input_j) return evaluate_term(graph, term, values, type);
    return convert((node.op == Op::input_i ? values.inputs_i : values.inputs_j)[node.index]);
  };
  for (const NodeId term : program->terms_i) problem.row_terms.push_back(values_of(term));
  for (const NodeId term : program->terms_j) problem.column_terms.push_back(values_of(term));

  ProductTerms& products = problem.products;
  for (const int weight : weights) products.weights.push_back(convert(values.inputs_j[weight]));
  if (axes == 0) return;
  products.reads_square = reads_input(*program, kSquareInput);
  products.reads_dot = reads_input(*program, kDotInput);
  for (int axis = 0; axis < axes; ++axis) {
    products.row_positions.push_back(convert(values.inputs_i[axis]));
    products.column_positions.push_back(convert(values.inputs_j[axis]));
  }
}

}  // namespace everypair::detail
