// everypair matrix: every value.
#include "everypair/cli/search_command.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/jobs/points/formula.hpp"

namespace everypair::detail {
namespace {

constexpr SearchTraits kMatrixTraits{.skips = false, .sites = true};

void run_matrix(Run& run) {
  const Arguments& arguments = run.arguments();
  arguments.exclude("--square", {"--queries", "--query"});
  arguments.need("--sites", {"--long"});
  const bool is_phylip = result_format(arguments) == OutputFormat::phylip;
  if (is_phylip && (arguments.has("--long") || arguments.has("--queries") || arguments.has("--query"))) {
    refuse("PHYLIP holds the square matrix of one set, with no queries and no --long");
  }
  SearchTask read = read_search_task(run, kMatrixTraits);
  const Comparison& comparison = read.comparison;
  const bool similarity = is_similarity(comparison.metric);
  if (is_phylip && !comparison.is_symmetric()) refuse("PHYLIP needs a distance that is the same both ways");
  const bool text = is_text(result_format(arguments));
  const bool long_form = arguments.has("--long");
  const MatrixForm form{matrix_type(comparison), arguments.has("--square") || (text && !long_form), long_form};
  if (similarity && !comparison.queries) read.task.presentation.diagonal = own_similarities(comparison);
  if (comparison.formula && comparison.meets_each_pair_once() && arguments.has("--part")) {
    const Context& context = run.context();
    run.ranks().agree([&] { read.task.presentation.diagonal = own_distances(context, comparison); });
  }
  read.task.make_job = [&](const Context& context) { return make_matrix_job(context, comparison, form); };
  perform_with_sites(run, read);
}

}  // namespace

Command matrix_command() {
  return search_command(
      {"matrix",
       "The distance or similarity of every pair; -o FILE.phy writes PHYLIP.",
       "everypair matrix inputs/codes.txt -o distances.h5",
       {{"--long", "", "One line for each pair, with i and j; within one set, i < j unless the matrix is square."},
        {"--square", "", "For one set, store the whole square and not SciPy's condensed order."}},
       run_matrix},
      kMatrixTraits);
}

}  // namespace everypair::detail
