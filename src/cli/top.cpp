// `everypair top`: the best K of the rows of a table or a grid.
#include "everypair/cli/row_input.hpp"
#include "everypair/jobs/top_job.hpp"

namespace everypair::detail {
namespace {

void run_top(Run& run) {
  const Arguments& arguments = run.arguments();
  arguments.required("-k");
  const TopOptions options{.k = arguments.integer("-k", 1).value_or(0),
                           .smallest = arguments.has("--smallest"),
                           .threshold = arguments.number("--threshold"),
                           .keep_better_than = arguments.number("--keep-better-than")};
  Call call = call_of(run);
  RowTable input = row_table_of(run, call);
  const std::string& score = arguments.required("--score");
  const TopRequest request{.score = input.header().find(score) >= 0 ? score : read_formula(run, "--score", call),
                           .set = settings_of(arguments),
                           .fast_math = wants_fast_math(arguments),
                           .options = options};
  const BoundRows bound = bind_top(call, request, input.header());
  if (run.line().compile_only) return;

  Task task{.unit = "candidates"};
  const std::vector<int> shown = input.columns_besides({"score"}, !arguments.has("--indices"));
  const RowWork work = open_rows(run, call, input, bound, shown, task.presentation);
  task.make_job = [&](const Context& context) { return make_top_job(context, work, options); };
  perform(run, std::move(task));
}

}  // namespace

Command top_command() {
  return {.name = "top",
          .summary = "The K best candidates of a table or a grid, by a column or a formula.",
          .example =
              "everypair top --grid x=-2:2:0.001 --grid y=-1:3:0.001 --score '(1-x)^2 + 100*(y-x^2)^2' --smallest -k 3",
          .options = row_command_options({
              {"--score", "FORMULA", "A column's name, a formula, or @FILE."},
              {"-k", "K", "How many to keep: highest score first, ties to the lower row."},
              {"--smallest", "", "Lower scores are better."},
              {"--threshold", "T", "Drop scores worse than T."},
              {"--keep-better-than", "T", "Also keep, past K, every score strictly better than T."},
          }),
          .run = run_top,
          .restore = restore_top_fold};
}

}  // namespace everypair::detail
