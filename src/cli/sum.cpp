// The `sum` command: for each row, the sum of a pair function over the other rows.
#include "everypair/cli/begun_plan.hpp"
#include "everypair/cli/formula_input.hpp"
#include "everypair/cli/task.hpp"
#include "everypair/cli/text_reading.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/front/sum_tables.hpp"

namespace everypair::detail {
namespace {

SumOptions sum_options_of(const Arguments& arguments) {
  arguments.exclude("--queries", {"--mirror", "--self", "--skip-lower-index"});
  arguments.need("--query-columns", {"--queries"});
  arguments.need("--query-frame", {"--queries"});
  arguments.need("--one-based", {"--skip", "--skip-lower-index", "--drop", "--only", "--pair-values"});
  return {.mirror = static_cast<Mirror>(arguments.choice("--mirror", kMirrorNames).value_or(0)),
          .reduce = static_cast<Reduce>(arguments.choice("--reduce", kReduceNames).value_or(0)),
          .self = arguments.has("--self"),
          .allow_nonfinite = arguments.has("--allow-nonfinite")};
}

SumReading reading_of(const Arguments& arguments) {
  return {.table = arguments.required("TABLE"),
          .options = table_options(arguments),
          .queries = arguments.text("--queries"),
          .query_columns = arguments.list("--query-columns"),
          .query_frame = arguments.integer("--query-frame", -1),
          .query_header = queries_have_header(arguments),
          .skip_same = arguments.text("--skip-same"),
          .skip = arguments.text("--skip"),
          .skip_lower_index = arguments.text("--skip-lower-index"),
          .drop = arguments.text("--drop"),
          .only = arguments.text("--only"),
          .pair_values = arguments.text("--pair-values"),
          .times = arguments.text("--times"),
          .one_based = arguments.has("--one-based"),
          .box_is_from_file = arguments.list("--box") == std::vector<std::string>{"file"},
          .total = arguments.has("--total")};
}

// Returns null under `compile`.
std::shared_ptr<const SumProblem> read_sum_problem(Run& run, Presentation& presentation) {
  const Arguments& arguments = run.arguments();
  Call call = call_of(run);
  SumRequest request{.options = sum_options_of(arguments)};
  request.formula = read_pair_formula(run, "--pair", call);
  request.set = settings_of(arguments);
  request.position = arguments.list("--position");
  request.cutoff = arguments.number("--cutoff");
  request.forces = arguments.has("--forces");
  request.grad = arguments.list("--grad");
  request.fast_math = wants_fast_math(arguments);
  request.virial = arguments.has("--virial");
  if (request.options.reduce != Reduce::sum && (request.forces || !request.grad.empty()) && arguments.has("--part")) {
    refuse("the gradient of --reduce {} takes several sweeps, and so no --part; use mpirun or --checkpoint",
           arguments.required("--reduce"));
  }
  SumReading reading = reading_of(arguments);
  reading.keeps_to_grid = !began_with_tile_plan(run).value_or(true);
  if (!reading.box_is_from_file) {
    for (const std::string& length : arguments.list("--box")) request.box.push_back(parse_number(length, "--box"));
  }
  return read_sum(call, request, reading, presentation);
}

void run_sum(Run& run) {
  Task task;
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
       "A built-in (see `everypair formulas`), a formula in q_i, q_j, r, r2, dot, dx, ..., or @FILE."},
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
      {"--times", "FILE", "An array V with a row for each row j: sum f(i, j) V[j, :], as value_1, ...", Kind::input},
      {"--mirror", "swap|minus|plus", "What row j receives from a pair i > j: f(j, i) (default), -f(i, j) or f(i, j)."},
      {"--skip", "FILE", "Leave out these pairs: two row numbers a line.", Kind::input},
      {"--skip-lower-index", "FILE", "Leave out these pairs, given as i(i-1)/2 + j.", Kind::input},
      {"--skip-same", "COLUMN", "Leave out pairs with equal values in this column."},
      {"--drop", "FILE", "Rows that take part in no pair.", Kind::input},
      {"--only", "FILE", "Visit these pairs alone.", Kind::input},
      {"--pair-values", "FILE", "A table `i j NAME...`: these pairs take these values of those parameters.",
       Kind::input},
      {"--one-based", "", "Numbers in those files start at 1."},
      {"--self", "", "Each row also receives f(i, i), and the total half of it."},
      {"--box", "L[,L,L]|file",
       "Take the nearest image in a periodic box (inf: open), a cell of nine numbers, or TABLE's."},
      {"--cutoff", "R", "Leave out pairs with r >= R, which is at most half the box."},
      {"--forces", "", "Add fx, fy, fz: minus the gradient of the total by position."},
      {"--grad", "a,b|all", "Add d_a, d_b: the gradient by those columns; a parameter gives a total."},
      {"--virial", "", "Add the totals w_xx, w_xy, ...: the sum of each pair's displacement times its force."},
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
