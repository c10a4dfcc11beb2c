// The part of everypair::sum that does not depend on the functor.
#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/sum_fold.hpp"

namespace everypair::detail {
namespace {

void refuse_nan_terms(const std::vector<Array>& columns, std::vector<std::int64_t> dropped, const char* table) {
  std::sort(dropped.begin(), dropped.end());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    for (std::int64_t row = 0; row < columns[column].size(); ++row) {
      if (std::isnan(real_at(columns[column], row)) && !std::binary_search(dropped.begin(), dropped.end(), row)) {
        refuse("row {} of the {} has NaN in column {}", row, table, column);
      }
    }
  }
}

}  // namespace

std::vector<double> run_sum(const Context& context, SumProblem problem, void* values) {
  if (!problem.options.allow_nonfinite) {
    refuse_nan_terms(problem.column_terms, problem.options.drop, "table");
    if (problem.queries) refuse_nan_terms(problem.row_terms, {}, "queries");
  }
  const std::unique_ptr<Job> job = make_sum_job(context, std::make_shared<const SumProblem>(std::move(problem)));
  complete(context, *job);
  const auto& fold = static_cast<const SumFold&>(job->fold());
  Kokkos::deep_copy(context.space, Buffer<std::uint8_t>(static_cast<std::uint8_t*>(values), fold.values().size()),
                    fold.values());
  context.space.fence();
  return fold.totals();
}

}  // namespace everypair::detail
