// `everypair top`: the best K of the rows of a table or a grid.
#include "everypair/cli/row_input.hpp"
#include "everypair/cli/row_range.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/jobs/top_job.hpp"

namespace everypair::detail {
namespace {

// A column's name needs no compiler, and need not be a word.
BoundRows bind_score(Run& run, const RowInput& input) {
  const Arguments& arguments = run.arguments();
  const std::string& score = arguments.required("--score");
  const int column = input.find(score);
  if (column < 0) return bind_rows(run, "--score", input.names(), RowUse::top);
  if (arguments.has("--set")) refuse("--set has no use, since the score is the column '{}'", input.names()[column]);
  arguments.choice("--math", {"accurate", "fast"});
  run.note(fmt::format("score: column {}", input.names()[column]));
  return {.inputs = {column},
          .kernel = copying_top_kernel(precision_of(arguments)),
          .functor = Array::scalar<std::uint8_t>(0),
          .identity = "a column"};
}

void run_top(Run& run) {
  const Arguments& arguments = run.arguments();
  arguments.required("-k");
  const TopOptions options{.k = arguments.integer("-k", 1).value_or(0),
                           .smallest = arguments.has("--smallest"),
                           .threshold = arguments.number("--threshold"),
                           .keep_better_than = arguments.number("--keep-better-than")};
  RowInput input(run);
  const BoundRows bound = bind_score(run, input);
  if (run.line().compile_only) return;

  Task task{.unit = "candidates"};
  RowWork work = input.open(bound, input.columns_besides({"score"}), task.presentation);
  keep_in_range(run, bound, work);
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
