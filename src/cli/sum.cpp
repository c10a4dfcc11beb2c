// The `sum` command: for each row, the sum of a pair function over the other rows.
#include <algorithm>
#include <cmath>
#include <limits>

#include "everypair/cli/binding.hpp"
#include "everypair/cli/frames.hpp"
#include "everypair/cli/sum_function.hpp"
#include "everypair/cli/sum_tables.hpp"
#include "everypair/cli/task.hpp"
#include "everypair/cli/text_reading.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

SumOptions sum_options_of(const Arguments& arguments) {
  arguments.exclude("--queries", {"--mirror", "--self", "--skip-lower-index"});
  arguments.need("--query-columns", {"--queries"});
  arguments.need("--query-frame", {"--queries"});
  arguments.need("--one-based", {"--skip", "--skip-lower-index", "--drop", "--only"});
  SumOptions options{
      .mirror = static_cast<Mirror>(arguments.choice("--mirror", {"swap", "minus", "plus"}).value_or(0)),
      .reduce = static_cast<Reduce>(arguments.choice("--reduce", {"sum", "min", "max", "logsumexp"}).value_or(0)),
      .self = arguments.has("--self"),
      .allow_nonfinite = arguments.has("--allow-nonfinite")};
  for (const char* option : {"--total", "--forces", "--grad"}) {
    if (options.reduce == Reduce::sum || !arguments.has(option)) continue;
    refuse("{} needs --reduce sum, not {}", option, arguments.required("--reduce"));
  }
  return options;
}

// So that r2 decides exactly as r >= cutoff would.
template <class Real>
double least_square_left_out(double typed_cutoff) {
  const auto cutoff = static_cast<Real>(typed_cutoff);
  Real square = cutoff * cutoff;
  while (square > 0 && std::sqrt(std::nextafter(square, Real{0})) >= cutoff) square = std::nextafter(square, Real{0});
  while (std::sqrt(square) < cutoff) square = std::nextafter(square, std::numeric_limits<Real>::infinity());
  return square;
}

// One for each axis.
std::vector<double> box_lengths(const std::vector<std::string>& typed, const PairBinding& binding,
                                const PairTable& input) {
  if (typed.size() == 1 && typed.front() == "file") {
    return cell_lengths(*input.file, input.path, std::span(binding.names.inputs).first(binding.axes));
  }
  if (typed.size() != 1 && std::ssize(typed) != binding.axes) {
    refuse("--box needs one length, or one for each of the {} columns of the position, not {}", binding.axes,
           typed.size());
  }
  std::vector<double> lengths(binding.axes);
  for (int axis = 0; axis < binding.axes; ++axis) {
    lengths[axis] = parse_number(typed[typed.size() == 1 ? 0 : axis], "--box");
    if (lengths[axis] <= 0) refuse("--box needs lengths above 0, not {}", lengths[axis]);
  }
  return lengths;
}

// The parameters that come before the named ones.
std::vector<double> geometry_parameters(const Arguments& arguments, const PairBinding& binding,
                                        const PairTable& input) {
  std::vector<double> parameters(first_named_parameter(binding.names.dimensions), 0);
  parameters[kCutoffParameter] = std::numeric_limits<double>::quiet_NaN();
  const std::optional<double> cutoff = arguments.number("--cutoff");
  if (cutoff) {
    if (*cutoff <= 0) refuse("--cutoff must be above 0, not {}", *cutoff);
    parameters[kCutoffParameter] = arithmetic_of(arguments).single ? least_square_left_out<float>(*cutoff)
                                                                   : least_square_left_out<double>(*cutoff);
  }

  if (arguments.list("--box").empty()) return parameters;
  if (!cutoff && !binding.names.uses_geometry())
    refuse("--box would change nothing: the formula uses none of r, r2, dx, ...");
  const std::vector<double> lengths = box_lengths(arguments.list("--box"), binding, input);
  for (int axis = 0; axis < binding.axes; ++axis) {
    const double length = lengths[axis];
    if (cutoff && *cutoff > length / 2) refuse("--cutoff {} is more than half the box length {}", *cutoff, length);
    if (std::isinf(length)) continue;
    parameters[box_parameter(axis)] = length;
    parameters[box_parameter(axis) + 1] = 1 / length;
  }
  return parameters;
}

PairRequest request_of(const Arguments& arguments, const SumOptions& options, const PairBinding& binding) {
  const bool totals_only = arguments.has("--total");
  const ToColumn in_one_set = options.mirror == Mirror::swap ? ToColumn::swapped : ToColumn::same;
  return {.meanings = binding.names.meanings,
          .dimensions = binding.names.dimensions,
          .to_column = arguments.has("--queries") ? ToColumn::nothing : in_one_set,
          .box = arguments.has("--box"),
          .cutoff = arguments.has("--cutoff"),
          .forces = arguments.has("--forces") && !totals_only,
          .gradient = totals_only ? std::vector<int>{} : binding.gradient,
          .arithmetic = arithmetic_of(arguments),
          .loops = options.reduce == Reduce::sum ? Loops::sum : Loops::others};
}

std::vector<std::string> fields_of(const Formula& formula, const PairBinding& binding, const PairRequest& request) {
  std::vector<std::string> fields = formula.output_names;
  for (int axis = 0; request.forces && axis < binding.axes; ++axis) fields.push_back('f' + binding.names.inputs[axis]);
  for (const int input : request.gradient) fields.push_back("d_" + binding.names.inputs[input]);
  require_distinct(fields);
  return fields;
}

// Returns null under `compile`. The columns that no term needs are freed on return.
std::shared_ptr<const SumProblem> read_sum_problem(Run& run, Presentation& presentation) {
  const Arguments& arguments = run.arguments();
  auto problem = std::make_shared<SumProblem>(SumProblem{.options = sum_options_of(arguments)});
  const PairFunction function = read_pair_function(run, "--pair");
  for (const char* option : {"--forces", "--grad"}) {
    if (arguments.has(option)) require_single_output(function.formula, option);
  }

  SumTables input(run);
  const bool may_be_prebuilt = function.builtin != nullptr && !arguments.has("--grad");
  const PairBinding binding = bind_pair(run, function, input.input(), input.queries(), may_be_prebuilt);
  PairRequest request = request_of(arguments, problem->options, binding);
  if (may_be_prebuilt && request.dimensions == kBuiltinDimensions) request = as_prebuilt(request);
  problem->fields = fields_of(function.formula, binding, request);
  problem->outputs = static_cast<int>(function.formula.outputs.size());
  std::vector<double> parameters = geometry_parameters(arguments, binding, input.input());
  parameters.insert(parameters.end(), binding.parameters.begin(), binding.parameters.end());

  LeafValues values = input.read(binding, *problem, presentation);
  values.parameters = std::move(parameters);
  return set_function(run, function.formula, binding, request, values, *problem) ? problem : nullptr;
}

void run_sum(Run& run) {
  Task task;
  task.presentation.totals_only = run.arguments().has("--total");
  const std::shared_ptr<const SumProblem> problem = read_sum_problem(run, task.presentation);
  task.make_job = [&](const Context& context) { return make_sum_job(context, problem); };
  perform(run, task);
}

}  // namespace

Command sum_command() {
  using Kind = Option::Kind;
  std::vector<Option> options{
      {"TABLE", "", "Text, XYZ or a LAMMPS dump (also compressed, or -), .npy, file.npz:name or file.h5:/path.",
       Kind::input},
      {"--pair", "NAME|FORMULA",
       "A built-in (see `everypair formulas`), a formula in q_i, q_j, r, r2, dx, ..., or @FILE."},
      {"--columns", "a,b,c", "Name the table's columns, in order."},
      {"--id", "COLUMN", "Label the rows by this column, by name or as '#1'."},
      header_option(),
      decimal_option(),
      frame_option(),
      {"--position", "a,b,...|all",
       "The columns that give r, r2 and dx: names, '#3' or 'p*' (default: those of x, y, z that exist)."},
      {"--queries", "FILE", "Let i run over this table, and j over TABLE.", Kind::input},
      {"--query-columns", "a,b,c", "Name the columns of the queries (default: as --columns)."},
      query_header_option(),
      {"--query-frame", "N", "The frame of the queries (default: as --frame)."},
      {"--mirror", "swap|minus|plus", "What row j receives from a pair i > j: f(j, i) (default), -f(i, j) or f(i, j)."},
      {"--skip", "FILE", "Leave out these pairs: two row numbers a line.", Kind::input},
      {"--skip-lower-index", "FILE", "Leave out these pairs, given as i(i-1)/2 + j.", Kind::input},
      {"--skip-same", "COLUMN", "Leave out pairs with equal values in this column."},
      {"--drop", "FILE", "Rows that take part in no pair.", Kind::input},
      {"--only", "FILE", "Visit these pairs alone.", Kind::input},
      {"--one-based", "", "Numbers in those files start at 1."},
      {"--self", "", "Each row also receives f(i, i), and the total half of it."},
      {"--box", "L[,L,L]|file",
       "Take the nearest image in a periodic box, or in TABLE's cell; inf leaves an axis open."},
      {"--cutoff", "R", "Leave out pairs with r >= R, which is at most half the box."},
      {"--forces", "", "Add fx, fy, fz: minus the gradient of the total by position."},
      {"--grad", "a,b|all", "Add d_a, d_b: the gradient of the total by those columns."},
      {"--reduce", "sum|min|max|logsumexp", "How a row combines what it receives (default sum)."},
      {"--total", "", "Print the totals alone."},
      {"--allow-nonfinite", "", "Let NaN and infinity into the result instead of stopping."}};
  for (Option& option : formula_options()) options.push_back(std::move(option));
  return {.name = "sum",
          .summary = "Sum a pair function over all pairs of rows, with forces and gradients.",
          .example = "everypair sum inputs/atoms.csv --pair coulomb --skip inputs/bonded.txt --forces",
          .options = std::move(options),
          .run = run_sum,
          .restore = restore_sum_fold};
}

}  // namespace everypair::detail
