// everypair matrix: every value.
#include <algorithm>

#include "everypair/cli/bit_command.hpp"

namespace everypair::detail {
namespace {

// A row's similarity to itself is 1, or 0 where it has no bit set.
Array tanimoto_diagonal(const BitRows& bits) {
  std::vector<double> diagonal(bits.rows);
  for (std::int64_t row = 0; row < bits.rows; ++row) {
    const auto words = bits.words.as<const std::uint64_t>().subspan(row * bits.words_per_row(), bits.words_per_row());
    diagonal[row] = std::ranges::any_of(words, [](std::uint64_t word) { return word != 0; }) ? 1 : 0;
  }
  return Array(std::move(diagonal));
}

void run_matrix(Run& run) {
  const Arguments& arguments = run.arguments();
  arguments.exclude("--square", {"--queries", "--query"});
  BitTask read = read_bit_task(run, {});
  const Comparison& comparison = read.comparison;
  const bool tanimoto = comparison.metric == Metric::tanimoto;
  const bool text = result_format(arguments) == OutputFormat::tsv || result_format(arguments) == OutputFormat::csv;
  const bool long_form = arguments.has("--long");
  const MatrixForm form{tanimoto ? Type::f64 : narrowest_unsigned(comparison.reach()),
                        arguments.has("--square") || (text && !long_form), long_form};
  if (tanimoto && !comparison.queries) read.task.presentation.diagonal = tanimoto_diagonal(comparison.input.bits);
  read.task.make_job = [&](const Context& context) { return make_matrix_job(context, comparison, form); };
  perform(run, std::move(read.task));
}

}  // namespace

Command matrix_command() {
  return bit_command({"matrix",
                      "The distance or similarity of every pair of bit vectors.",
                      "everypair matrix inputs/codes.txt -o distances.h5",
                      {{"--long", "", "One line for each pair, with i and j; within one set, i < j unless --square."},
                       {"--square", "", "For one set, store the whole square and not SciPy's condensed order."}},
                      run_matrix},
                     {});
}

}  // namespace everypair::detail
