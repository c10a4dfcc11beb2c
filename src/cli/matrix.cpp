// everypair matrix: every value.
#include "everypair/cli/search_command.hpp"
#include "everypair/jobs/points/formula.hpp"

namespace everypair::detail {
namespace {

constexpr SearchTraits kMatrixTraits{.skips = false};

void run_matrix(Run& run) {
  const Arguments& arguments = run.arguments();
  arguments.exclude("--square", {"--queries", "--query"});
  SearchTask read = read_search_task(run, kMatrixTraits);
  const Comparison& comparison = read.comparison;
  const bool similarity = is_similarity(comparison.metric);
  const bool text = result_format(arguments) == OutputFormat::tsv || result_format(arguments) == OutputFormat::csv;
  const bool long_form = arguments.has("--long");
  const MatrixForm form{matrix_type(comparison), arguments.has("--square") || (text && !long_form), long_form};
  if (similarity && !comparison.queries) read.task.presentation.diagonal = own_similarities(comparison);
  if (comparison.formula && comparison.meets_each_pair_once() && arguments.has("--part")) {
    const Context& context = run.context();
    run.ranks().agree([&] { read.task.presentation.diagonal = own_distances(context, comparison); });
  }
  read.task.make_job = [&](const Context& context) { return make_matrix_job(context, comparison, form); };
  perform(run, std::move(read.task));
}

}  // namespace

Command matrix_command() {
  return search_command(
      {"matrix",
       "The distance or similarity of every pair.",
       "everypair matrix inputs/codes.txt -o distances.h5",
       {{"--long", "", "One line for each pair, with i and j; within one set, i < j unless the matrix is square."},
        {"--square", "", "For one set, store the whole square and not SciPy's condensed order."}},
       run_matrix},
      kMatrixTraits);
}

}  // namespace everypair::detail
