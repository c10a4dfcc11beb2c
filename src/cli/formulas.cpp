// The `formulas` command: lists the built-ins and functions, or shows what a formula compiles to.
#include <fmt/ranges.h>

#include <algorithm>

#include "everypair/api/names.hpp"
#include "everypair/api/pair_binding.hpp"
#include "everypair/cli/formula_input.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/formula/describe.hpp"

namespace everypair::detail {
namespace {

std::string formula_catalogue() {
  std::string text = "Built-in pair functions, with their defaults:\n";
  for (const Builtin& builtin : builtins()) {
    std::vector<std::string> defaults;
    defaults.reserve(builtin.defaults.size());
    for (const auto& [name, value] : builtin.defaults) defaults.push_back(fmt::format("{} = {}", name, value));
    text += fmt::format("  {:15}{}\n", builtin.name, builtin.formula);
    if (!defaults.empty()) text += fmt::format("  {:17}{}\n", "", fmt::join(defaults, ", "));
  }
  text += "\nFunctions:";
  constexpr std::size_t kPerLine = 9;
  std::size_t count = 0;
  for (const MathFunction& function : formula_functions()) {
    text += fmt::format("{} {}({})", count++ % kPerLine == 0 ? "\n " : "", function.name,
                        std::array{"x", "a, b", "c, a, b"}[function.arguments - 1]);
  }
  return text +
         "\n\nOperators, loosest first:\n  or   and   not   < <= > >= == !=   + -   * /   -x   ^ **\n"
         "\nNames:\n  pi; columns, as q_i and q_j in a pair formula, which also has r, r2, dx, dy, dz, dot; --set "
         "parameters\n";
}

bool is_pair_formula(const PairNames& names) {
  return std::ranges::any_of(names.meanings, [](Meaning meaning) { return meaning.op != Op::parameter; });
}

// Refuses a name that is not among `names`. `all` gives those that `is_column`.
std::vector<int> gradient_places(const Arguments& arguments, const std::vector<std::string>& names,
                                 const std::function<bool(int)>& is_column) {
  std::vector<int> places;
  const std::vector<std::string> listed = arguments.list("--grad");
  if (listed == std::vector<std::string>{"all"}) {
    for (int place = 0; place < std::ssize(names); ++place) {
      if (is_column(place)) places.push_back(place);
    }
    return places;
  }
  for (const std::string& name : listed) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) refuse("--grad: the formula reads no column {}{}", name, suggestion(name, names));
    places.push_back(static_cast<int>(found - names.begin()));
  }
  return places;
}

void refuse_other_settings(const Arguments& arguments, const std::vector<std::string>& known) {
  Settings settings(settings_of(arguments));
  for (const std::string& name : known) {
    if (settings.has(name)) settings.take(name);
  }
  settings.refuse_unused(known);
}

std::string describe_pair_formula(const Arguments& arguments, const Formula& formula, const PairNames& names,
                                  Arithmetic arithmetic) {
  std::vector<std::string> known = names.parameters;
  known.insert(known.end(), names.inputs.begin(), names.inputs.end());
  refuse_other_settings(arguments, known);
  PairRequest request{.meanings = names.meanings,
                      .dimensions = names.dimensions,
                      .forces = arguments.has("--forces"),
                      .arithmetic = arithmetic};
  const auto named = static_cast<int>(names.parameters.size());
  for (const int place : gradient_places(arguments, known, [&](int place) { return place >= named; })) {
    if (place < named) request.parameter_gradient.push_back(first_named_parameter(names.dimensions) + place);
    if (place >= named) request.gradient.push_back(place - named);
  }
  std::vector<std::string> parameters(first_named_parameter(names.dimensions));
  parameters.insert(parameters.end(), names.parameters.begin(), names.parameters.end());
  return describe_program(pair_program(formula, request), names.inputs, parameters);
}

// Without a table, every name that is not set is taken for a column.
std::string describe_row_formula(const Arguments& arguments, const Formula& formula, Arithmetic arithmetic) {
  const Settings settings(settings_of(arguments));
  if (arguments.has("--grad")) require_single_output(formula, "--grad");
  RowRequest request{.arithmetic = arithmetic};
  std::vector<std::string> names;
  for (const FreeName& name : formula.names) {
    request.meanings.push_back({settings.has(name.text) ? Op::parameter : Op::input, static_cast<int>(names.size())});
    names.push_back(name.text);
  }
  refuse_other_settings(arguments, names);
  const auto is_column = [&](int place) { return request.meanings[place].op == Op::input; };
  for (const int place : gradient_places(arguments, names, is_column))
    request.gradient.push_back(request.meanings[place]);
  return describe_program(row_program(formula, request), names, names);
}

std::string describe_formula(Run& run) {
  const Arguments& arguments = run.arguments();
  Call call = call_of(run);
  const std::string text = read_pair_formula(run, "FORMULA", call);
  const Formula formula = parse_pair_function(call, text, "FORMULA").formula;
  const bool placed = arguments.has("--position");
  const PairNames names =
      sort_pair_names(formula, placed ? arguments.list("--position") : std::vector<std::string>{"x", "y", "z"},
                      std::equal_to<>(), settings_of(arguments).contains("dot"));
  const bool pair = placed || arguments.has("--forces") || is_pair_formula(names);
  const Arithmetic arithmetic = call.arithmetic(wants_fast_math(arguments));
  return pair ? describe_pair_formula(arguments, formula, names, arithmetic)
              : describe_row_formula(arguments, formula, arithmetic);
}

void run_formulas(Run& run) {
  for (const char* option : {"--position", "--forces", "--grad", "--set", "--precision", "--math"}) {
    run.arguments().need(option, {"FORMULA"});
  }
  const std::string text = run.arguments().has("FORMULA") ? describe_formula(run) : formula_catalogue();
  if (run.ranks().is_root()) fmt::print("{}", text);
}

}  // namespace

Command formulas_command() {
  std::vector<Option> options{
      {"FORMULA", "",
       "A built-in, a formula or @FILE to show as C++. It is of a pair if it uses q_i, r, dx or the like."},
      {"--position", "a,b,...", "The axes of the position (default x,y,z)."},
      {"--forces", "", "With the forces."},
      {"--grad", "a,b|all", "With the gradient by these columns or parameters."}};
  for (Option& option : formula_options()) options.push_back(std::move(option));
  return {.name = "formulas",
          .summary = "List the built-in pair functions and the language, or show what a formula compiles to.",
          .example = "everypair formulas gravity --forces",
          .options = std::move(options),
          .run = run_formulas};
}

}  // namespace everypair::detail
