// `everypair eval`: a formula and its gradient at every row of a table or a grid.
#include "everypair/cli/row_input.hpp"
#include "everypair/jobs/eval_job.hpp"

namespace everypair::detail {
namespace {

void run_eval(Run& run) {
  const Arguments& arguments = run.arguments();
  Call call = call_of(run);
  RowTable input = row_table_of(run, call);
  const EvalRequest request{.formula = read_formula(run, "--formula", call),
                            .set = settings_of(arguments),
                            .grad = arguments.list("--grad"),
                            .fast_math = wants_fast_math(arguments)};
  const BoundRows bound = bind_eval(call, request, input.header());
  if (run.line().compile_only) return;

  Task task{.unit = "rows"};
  const std::vector<int> shown = input.is_grid() ? input.columns_besides(bound.outputs) : std::vector<int>{};
  const RowWork work = open_rows(run, call, input, bound, shown, task.presentation);
  task.make_job = [&](const Context& context) { return make_eval_job(context, work, bound.outputs); };
  perform(run, std::move(task));
}

}  // namespace

Command eval_command() {
  return {.name = "eval",
          .summary = "A formula, with its exact gradient, at every row of a table or a grid.",
          .example = "everypair eval inputs/sites.csv --id site --formula 'sqrt(rain)*log(sun)' --grad all",
          .options = row_command_options({
              {"--formula", "FORMULA", "A formula of the columns, or @FILE."},
              {"--grad", "a,b|all", "Add d_a, d_b: the derivatives by those columns."},
          }),
          .run = run_eval,
          .restore = restore_eval_fold};
}

}  // namespace everypair::detail
