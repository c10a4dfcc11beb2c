// The part of everypair::sum that does not depend on the functor.
#include <algorithm>

#include "everypair/core/array_view.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/jobs/sum_fold.hpp"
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
  const std::unique_ptr<Job> job = make_sum_job(context, std::make_shared<const SumProblem>(std::move(problem)));
  complete(context, *job);
  const auto& fold = static_cast<const SumFold&>(job->fold());
  device.copy(values, fold.values());
  return fold.totals();
}

}  // namespace everypair::detail
