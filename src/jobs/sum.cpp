// The part of everypair::sum that does not depend on the functor.
#include "everypair/jobs/sum.hpp"

#include <algorithm>

#include "everypair/core/array_view.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/jobs/identity.hpp"
#include "everypair/jobs/sum/input.hpp"
#include "everypair/kernels/sum/terms.hpp"

namespace everypair::detail {
namespace {

void refuse_nan(const Array& values, std::int64_t column, std::vector<std::int64_t> dropped, const char* table) {
  std::sort(dropped.begin(), dropped.end());
  for (std::int64_t row = 0; row < values.size(); ++row) {
    if (std::isnan(real_at(values, row)) && !std::binary_search(dropped.begin(), dropped.end(), row)) {
      refuse("row {} of the {} has NaN in column {}", row, table, column);
    }
  }
}

// Only a column that has NaN comes to the host, where `check` takes it and its number.
template <class Real>
std::vector<Array> columns_of(const Device& device, const ArrayView& table,
                              const std::function<void(const Array&, std::int64_t)>& check) {
  const Array elements = device.upload("sum::table", table.elements);
  std::vector<Array> columns;
  for (std::int64_t k = 0; k < table.shape[1]; ++k) {
    const auto column = device.allocate<Real>("sum::column", table.shape[0]);
    const GatherColumn<Real> gather{elements.data_if<Real>() + k * table.strides[1], table.strides[0], column.data()};
    if (device.add_up("sum::gather_column", column.size(), gather) > 0) check(device.download(column.array()), k);
    columns.push_back(column.array());
  }
  return columns;
}

// The sums among the first rows.
Array sample_functor(const Context& context, const SumProblem& problem) {
  constexpr std::int64_t kSampledRows = 1024;
  validate(problem);
  const auto few = std::make_shared<SumProblem>(problem);
  few->rows = std::min(problem.rows, kSampledRows);
  if (problem.queries) few->queries = std::min(*problem.queries, kSampledRows);
  for (Array& term : few->column_terms) term = term.slice(0, few->rows);
  for (Array& term : few->row_terms) term = term.slice(0, result_rows(*few));
  few->options = {.mirror = problem.options.mirror, .reduce = problem.options.reduce, .allow_nonfinite = true};
  few->options.drop = problem.options.drop;
  std::erase_if(few->options.drop, [&](std::int64_t row) { return row >= few->rows; });
  return checksum_of_result(context, *make_sum_job(context, few));
}

}  // namespace

std::vector<double> run_sum(const Context& context, SumProblem problem, const ArrayView& table,
                            const std::optional<ArrayView>& queries, const Array& values) {
  const Device device = device_of(context);
  const auto terms_of = [&](const ArrayView& view, const std::vector<std::int64_t>& dropped, const char* name) {
    const auto gather = view.elements.type() == Type::f32 ? columns_of<float> : columns_of<double>;
    return gather(device, view, [&](const Array& column, std::int64_t number) {
      if (!problem.options.allow_nonfinite) refuse_nan(column, number, dropped, name);
    });
  };
  problem.rows = table.shape[0];
  problem.row_terms = problem.column_terms = terms_of(table, problem.options.drop, "table");
  if (queries) {
    problem.queries = queries->shape[0];
    problem.row_terms = terms_of(*queries, {}, "queries");
  }
  if (!context.checkpoint.empty()) problem.functor_sample = sample_functor(context, problem);
  return complete_sum(context, std::make_shared<const SumProblem>(std::move(problem)), values);
}

std::vector<double> complete_sum(const Context& context, std::shared_ptr<const SumProblem> problem,
                                 const Array& values) {
  const std::unique_ptr<Job> job = make_sum_job(context, std::move(problem));
  complete(context, *job);
  const Result result = job->fold().result();
  std::int64_t first = 0;
  for (const Array& column : result.columns) {
    device_of(context).copy(values.slice(first, column.size()), column);
    first += column.size();
  }
  device_of(context).fence();
  if (result.totals.size() == 0) return {};
  const std::span<const double> totals = result.totals.as<const double>();
  return {totals.begin(), totals.end()};
}

}  // namespace everypair::detail
