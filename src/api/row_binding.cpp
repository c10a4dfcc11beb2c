// Binds a formula of one row.
#include "everypair/api/row_binding.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "everypair/api/formula_kernels.hpp"
#include "everypair/api/names.hpp"
#include "everypair/core/column_names.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/formula/bytecode_writer.hpp"
#include "everypair/formula/terms.hpp"
#include "everypair/formula/toolchain.hpp"
#include "everypair/jobs/interpreted.hpp"
#include "everypair/jobs/row_work.hpp"

namespace everypair::detail {
namespace {

class RowBinder {
 public:
  RowBinder(const Formula& formula, const std::vector<std::string>& columns, const std::map<std::string, double>& set)
      : formula_(formula), columns_(columns), settings_(set) {
    for (const std::string& name : settings_.names()) {
      // A formula may tell a column t from a parameter T.
      const int column = find_column(columns, name, "--set");
      if (column < 0 || (columns[column] != name && place_of(columns[column]) >= 0)) continue;
      refuse("--set {0}: {0} is already a column{1}", name, columns[column] == name ? "" : ", " + columns[column]);
    }
    std::vector<std::string> known;
    for (const FreeName& name : formula.names) {
      meanings_.push_back(bind(name));
      known.push_back(name.text);
    }
    settings_.refuse_unused(known);
  }

  const std::vector<Meaning>& meanings() const { return meanings_; }
  const std::vector<int>& input_columns() const { return input_columns_; }
  const LeafValues& values() const { return values_; }
  const std::vector<std::string>& summary() const { return summary_; }

  // `all` is the columns that the formula uses, in their order in the table.
  std::vector<std::string> gradient_names(std::vector<std::string> listed) const {
    if (listed != std::vector<std::string>{"all"}) return listed;
    listed.clear();
    for (const int column : std::set(input_columns_.begin(), input_columns_.end())) listed.push_back(columns_[column]);
    return listed;
  }

  Meaning variable(const std::string& name) {
    if (settings_.has(name)) return meanings_[place_of(name)];
    const int column = find_column(columns_, name, "--grad");
    if (column < 0)
      refuse("--grad: there is no column {}; {}{}", name, column_list(columns_), suggestion(name, columns_));
    return input_of(column);
  }

  // Replaces the names of the outputs.
  Pullback pullback(std::size_t step, const std::vector<std::string>& variables, std::vector<std::string>& outputs) {
    Pullback pullback;
    for (const std::string& output : std::exchange(outputs, variables)) {
      const auto weight = std::ranges::find(columns_, fmt::format("{}:{}", step, output));
      pullback.weights.emplace_back();
      if (weight != columns_.end())
        pullback.weights.back() = input_of(static_cast<int>(weight - columns_.begin())).index;
    }
    for (const std::string& name : variables) pullback.variables.push_back({variable(name)});
    return pullback;
  }

 private:
  int place_of(const std::string& name) const {
    const auto found = std::ranges::find(formula_.names, name, &FreeName::text);
    return found == formula_.names.end() ? -1 : static_cast<int>(found - formula_.names.begin());
  }

  // Inputs are numbered by first use, so that the kernel does not depend on the order of the columns.
  Meaning input_of(int column) {
    const auto index = std::ranges::find(input_columns_, column) - input_columns_.begin();
    if (index == std::ssize(input_columns_)) input_columns_.push_back(column);
    return {Op::input, static_cast<int>(index)};
  }

  Meaning bind(const FreeName& name) {
    if (settings_.has(name.text)) {
      values_.parameters.push_back(settings_.take(name.text));
      summary_.push_back(fmt::format("{} = {}", name.text, values_.parameters.back()));
      return {Op::parameter, static_cast<int>(values_.parameters.size()) - 1};
    }
    const int column = find_column(columns_, name.text, formula_.typed.origin);
    if (column < 0) {
      std::vector<std::string> known = columns_;
      for (const auto& more : {settings_.names(), formula_.defined, {"pi"}})
        known.insert(known.end(), more.begin(), more.end());
      formula_.typed.refuse_at(name.offset, fmt::format("{} is neither a column nor given by --set ({}){}", name.text,
                                                        column_list(columns_), suggestion(name.text, known)));
    }
    summary_.push_back(fmt::format("{} = column {}", name.text, columns_[column]));
    return input_of(column);
  }

  const Formula& formula_;
  const std::vector<std::string>& columns_;
  Settings settings_;
  std::vector<Meaning> meanings_;
  std::vector<int> input_columns_;
  LeafValues values_;
  std::vector<std::string> summary_;
};

RowForm form_of(FormulaProgram program, const LeafValues& values) {
  const Array parameters = functor_of(program, values, program.arithmetic.single ? Type::f32 : Type::f64);
  std::string identity = fmt::format("{}{:016x}", program.source.functor, checksum(parameters));
  RowForm form{std::move(program), parameters, std::move(identity), {}, parameters};
  if (!kToolchain.on_gpu) form.functor = interpret(row_bytecode(form.program, parameters), form.kernel);
  return form;
}

// None where the formula has no product to regroup.
std::optional<RowForm> typed_form(const FormulaProgram& regrouped, const Formula& formula, RowRequest request,
                                  const LeafValues& values) {
  if (!request.arithmetic.fast) return std::nullopt;
  request.arithmetic = request.arithmetic.typed();
  for (const NodeId input : regrouped.inputs) request.first_inputs.push_back(regrouped.graph[input].index);
  FormulaProgram typed = row_program(formula, request);
  const bool has_product = std::ranges::any_of(typed.graph.reachable(typed.results), [&](NodeId id) {
    const Node node = typed.graph[id];
    return node.stage == Stage::inner && (node.op == Op::multiply || node.op == Op::divide || node.op == Op::pow);
  });
  if (!has_product || typed.inputs.size() != regrouped.inputs.size()) return std::nullopt;
  return form_of(std::move(typed), values);
}

// `kind` is that of the kernel that a GPU needs.
BoundRows bind_rows(const Call& call, const Formula& formula, const EvalRequest& wanted, const TableHeader& table,
                    KernelKind kind, const std::vector<std::vector<std::string>>& pullbacks = {}) {
  const std::vector<std::string>& columns = table.columns;
  if (formula.uses_pi && std::ranges::count(columns, "pi") > 0) {
    call.warn("the formula's pi is 3.14159..., not the column pi; write PI for the column");
  }

  RowBinder binder(formula, columns, wanted.set);
  BoundRows bound{.outputs = formula.output_names};
  RowRequest request{.meanings = binder.meanings(), .arithmetic = call.arithmetic(wanted.fast_math)};
  for (const std::string& name : binder.gradient_names(wanted.grad)) {
    request.gradient.push_back(binder.variable(name));
    bound.outputs.push_back("d_" + name);
  }
  require_distinct(bound.outputs);
  for (const std::vector<std::string>& variables : pullbacks) {
    request.pullbacks.push_back(binder.pullback(request.pullbacks.size() + 1, variables, bound.outputs));
  }
  if (kToolchain.on_gpu) {
    request.kind = kind;
    request.reads_grid = table.is_grid;
  }
  if (!binder.summary().empty()) call.note(fmt::format("{}", fmt::join(binder.summary(), "; ")));

  bound.usual = form_of(row_program(formula, request), binder.values());
  const FormulaProgram& program = bound.usual.program;
  for (const NodeId input : program.inputs) bound.inputs.push_back(binder.input_columns()[program.graph[input].index]);
  bound.typed = typed_form(program, formula, request, binder.values());
  bound.settings = binder.values().parameters;
  if (!kToolchain.on_gpu && !call.compile_only) return bound;

  std::vector<KernelSource> spare;
  if (bound.typed && call.compile_only) spare.push_back(bound.typed->program.source);
  if (const KernelFiller make = provide_kernel(call, program, {.spare = spare})) make(&bound.usual.kernel);
  return bound;
}

}  // namespace

BoundRows bind_eval(const Call& call, const EvalRequest& request, const TableHeader& table,
                    const std::vector<std::vector<std::string>>& pullbacks) {
  const Formula formula = call.parse(request.formula, "--formula");
  if (!request.grad.empty()) require_single_output(formula, "--grad");
  return bind_rows(call, formula, request, table, KernelKind::eval, pullbacks);
}

BoundRows bind_top(const Call& call, const TopRequest& request, const TableHeader& table) {
  // A column's name needs no compiler, and need not be a word.
  if (const int column = call.formula_file.empty() ? table.find(request.score) : -1; column >= 0) {
    if (!request.set.empty()) refuse("--set has no use, since the score is the column '{}'", table.columns[column]);
    call.note(fmt::format("score: column {}", table.columns[column]));
    return {.inputs = {column},
            .usual = {.identity = "a column",
                      .kernel = copying_top_kernel(call.real),
                      .functor = Array::scalar<std::uint8_t>(0)}};
  }
  const Formula formula = call.parse(request.score, "--score");
  require_single_output(formula, "--score");
  return bind_rows(call, formula, {.set = request.set, .fast_math = request.fast_math}, table, KernelKind::top);
}

}  // namespace everypair::detail
