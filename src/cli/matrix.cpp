// everypair matrix: every value.
#include "everypair/cli/bit_command.hpp"

namespace everypair::detail {
namespace {

constexpr BitTraits kMatrixTraits{.skips = false};

void run_matrix(Run& run) {
  const Arguments& arguments = run.arguments();
  arguments.exclude("--square", {"--queries", "--query"});
  BitTask read = read_bit_task(run, kMatrixTraits);
  const Comparison& comparison = read.comparison;
  const bool similarity = is_similarity(comparison.metric);
  const bool text = result_format(arguments) == OutputFormat::tsv || result_format(arguments) == OutputFormat::csv;
  const bool long_form = arguments.has("--long");
  const MatrixForm form{matrix_type(comparison), arguments.has("--square") || (text && !long_form), long_form};
  if (similarity && !comparison.queries) read.task.presentation.diagonal = own_similarities(comparison);
  read.task.make_job = [&](const Context& context) { return make_matrix_job(context, comparison, form); };
  perform(run, std::move(read.task));
}

}  // namespace

Command matrix_command() {
  return bit_command(
      {"matrix",
       "The distance or similarity of every pair of bit vectors.",
       "everypair matrix inputs/codes.txt -o distances.h5",
       {{"--long", "", "One line for each pair, with i and j; within one set, i < j unless the matrix is square."},
        {"--square", "", "For one set, store the whole square and not SciPy's condensed order."}},
       run_matrix},
      kMatrixTraits);
}

}  // namespace everypair::detail
