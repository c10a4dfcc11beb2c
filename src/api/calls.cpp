// The C++ front end: the caller's columns go to the binding, and the job's result into Views.
#include "everypair/api/calls.hpp"

#include <algorithm>

#include "everypair/api/pair_weight.hpp"
#include "everypair/api/row_input.hpp"
#include "everypair/api/weighted_histogram.hpp"
#include "everypair/core/column_names.hpp"
#include "everypair/jobs/device_rows.hpp"
#include "everypair/jobs/points/rows.hpp"
#include "everypair/jobs/records.hpp"
#include "everypair/jobs/sum/device_columns.hpp"

namespace everypair::detail {
namespace {

template <class Real>
Call call_of(const FormulaCalls<Real>& calls, Ranks& ranks) {
  const auto warn = [&context = calls.context, &ranks](const std::string& message) {
    if (ranks.is_root()) warn_caller(context, message);
  };
  Call call{ranks, type_of<Real>(), [](const std::string& /*note*/) {}, warn, {}, calls.headers};
  call.threads = static_cast<int>(device_of(calls.context).concurrency());
  return call;
}

TableHeader header_of(const std::vector<NamedColumn>& table, const std::string& name) {
  if (table.empty()) throw Error(name + " has no columns");
  TableHeader header{name};
  const auto length = [](const NamedColumn& column) {
    return std::to_string(column.values().shape[0]) + " rows in " + column.name();
  };
  for (const NamedColumn& column : table) {
    header.columns.push_back(column.name());
    if (column.values().shape[0] == table.front().values().shape[0]) continue;
    throw Error(name + " has " + length(table.front()) + ", but " + length(column));
  }
  header.find = [index = ColumnIndex(header.columns), name](const std::string& column) {
    return index.find(column, name);
  };
  return header;
}

DeviceRows rows_of(const Context& context, const std::vector<NamedColumn>& table, const BoundRows& bound, Type real) {
  std::vector<Array> columns;
  columns.reserve(bound.inputs.size());
  for (const int input : bound.inputs) columns.push_back(contiguous_column(context, table[input].values(), real));
  return {context, table.front().values().shape[0], std::move(columns)};
}

std::vector<Range> ranges_of(const std::vector<GridRange>& grid) {
  if (grid.empty()) throw Error("the grid has no ranges");
  std::vector<Range> ranges(grid.size());
  std::ranges::transform(grid, ranges.begin(), range_of);
  return ranges;
}

template <class Real>
WithNames<EvalResult<Real>> evaluate_bound(const Context& context, const Call& call, const BoundRows& bound,
                                           RowWork work) {
  keep_in_range(call, bound, work);
  WithNames<EvalResult<Real>> result;
  result.names = bound.outputs;
  result.values = device_of(context).result<decltype(result.values)>("values", work.rows, bound.outputs.size());
  result.not_finite = evaluate_all(context, work, result.values.data(), result.values.stride(1));
  return result;
}

// The axes of the points as doubles on the host, and then the caller's columns.
std::vector<NamedColumn> axes_and_columns(const Context& context, const PointSet& set,
                                          const std::vector<NamedColumn>& columns) {
  const Array values = device_of(context).download(set.values);
  const points::Side side = side_of({set.rows, set.dimensions, values});
  std::vector<NamedColumn> table;
  for (std::int64_t k = 0; k < set.dimensions; ++k) {
    std::vector<double> axis(set.rows);
    for (std::int64_t row = 0; row < set.rows; ++row) axis[row] = side.element(row * set.dimensions + k);
    table.emplace_back(set.dimensions <= 3 ? std::string(1, "xyz"[k]) : 'x' + std::to_string(k + 1), std::move(axis));
  }
  table.insert(table.end(), columns.begin(), columns.end());
  return table;
}

std::int64_t values_on_device(const std::vector<NamedColumn>& table) {
  std::int64_t values = 0;
  for (const NamedColumn& column : table) {
    if (column.values().elements.place() == Place::device) values += column.values().shape[0];
  }
  return values;
}

// The input then refers to all these arguments.
void describe_tables(const Context& context, Ranks& ranks, const std::vector<NamedColumn>& table,
                     const std::vector<NamedColumn>* queries, SumInput& input) {
  input.table = header_of(table, "the table");
  if (queries != nullptr) input.queries = header_of(*queries, "the table of queries");
  input.read = [&, queries](const TableHeader& header, const std::vector<int>& wanted) {
    const std::vector<NamedColumn>& columns = &header == &input.table ? table : *queries;
    Table read{columns.front().values().shape[0]};
    ranks.agree([&] {
      for (const int k : wanted) {
        const ArrayView& view = columns[k].values();
        const bool stays = input.device && view.elements.place() == Place::device;
        const Type real = stays && view.elements.type() == Type::f32 ? Type::f32 : Type::f64;
        read.columns.push_back((stays ? contiguous_column : column_on_host)(context, view, real));
      }
      if (input.device) read.columns = input.device->adopt(std::move(read.columns));
    });
    return read;
  };
}

}  // namespace

WeightedCounts weighted_histogram(const Context& context, const Points& input, const PointOptions& options,
                                  const Weight& weight, const char* headers) try {
  const std::unique_ptr<Ranks> ranks = make_ranks(context.communicator);
  Comparison comparison = compare_for_histogram(input, options);
  const std::vector<NamedColumn> table = axes_and_columns(context, comparison.input.points(), weight.columns);
  std::vector<NamedColumn> queries;
  if (comparison.queries) queries = axes_and_columns(context, comparison.queries->points(), weight.query_columns);
  SumInput tables;
  describe_tables(context, *ranks, table, comparison.queries ? &queries : nullptr, tables);
  if (comparison.box.is_given()) tables.cell = [&](std::span<const std::string> /*axes*/) { return comparison.box; };
  const auto axes = tables.table.columns.begin();
  const SumRequest request{.formula = weight.formula, .set = weight.set, .position = {axes, axes + comparison.width()}};
  const Call call = call_of(FormulaCalls<double>{context, headers}, *ranks);
  comparison.weight = WeightBinding(call, request, tables, options.sky).bind(tables);

  Records records(context, *make_histogram_job(context, comparison, options.edges));
  WeightedCounts result;
  result.names = comparison.weight->names;
  records.move_field(1, result.count);
  const auto bins = static_cast<std::int64_t>(result.count.size());
  result.values = device_of(context).result<decltype(result.values)>("weights", bins, result.names.size());
  for (std::size_t k = 0; k < result.names.size(); ++k) {
    records.move_into(2 + k, Array::borrow(result.values.data() + k * bins, bins, {}, Place::device));
  }
  return result;
} catch (...) {
  rethrow_as_error();
}

template <class Real>
WithNames<SumResult<Real>> FormulaCalls<Real>::sum(const Columns* queries, const Columns& table,
                                                   const SumRequest& request) const try {
  const std::unique_ptr<Ranks> ranks = make_ranks(context.communicator);
  const Call call = call_of(*this, *ranks);
  const PairFunction function = check_sum(call, request);
  SumInput input;
  describe_tables(context, *ranks, table, queries, input);
  input.times.name = "--times";
  for (const std::vector<double>& column : request.times) {
    if (column.empty()) throw Error("--times has a column with no rows");
    input.times.columns.push_back(Array::borrow(column.data(), std::ssize(column)));
  }

  WithNames<SumResult<Real>> result;
  const auto run = [&](const std::shared_ptr<DeviceColumns>& device) {
    input.device = device;
    const std::shared_ptr<const SumProblem> problem = bind_sum(call, request, function, input);
    result.names = result_columns(*problem);
    result.values = device_of(context).result<decltype(result.values)>(
        "sum::result", problem->queries.value_or(problem->rows), result.names.size());
    const auto size = static_cast<std::int64_t>(result.values.size());
    result.totals = complete_sum(context, problem, Array::borrow(result.values.data(), size, {}, Place::device));
  };
  const bool stays =
      !kOnHost && ranks->size() == 1 && context.checkpoint.empty() && values_on_device(table) >= kLeastValuesOnDevice;
  stays ? on_device_or_host(context, run) : run(nullptr);
  return result;
} catch (...) {
  rethrow_as_error();
}

template <class Real>
WithNames<EvalResult<Real>> FormulaCalls<Real>::eval(const Columns& table, const EvalRequest& request) const try {
  Ranks alone;
  const Call call = call_of(*this, alone);
  const BoundRows bound = bind_eval(call, request, header_of(table, "the table"));
  DeviceRows rows = rows_of(context, table, bound, call.real);
  return evaluate_bound<Real>(context, call, bound, rows.in_place(work_on_table(bound, rows)));
} catch (...) {
  rethrow_as_error();
}

template <class Real>
WithNames<EvalResult<Real>> FormulaCalls<Real>::eval(const Ranges& grid, const EvalRequest& request) const try {
  Ranks alone;
  const Call call = call_of(*this, alone);
  const std::vector<Range> ranges = ranges_of(grid);
  Grid rows(ranges, call.real);
  const BoundRows bound = bind_eval(call, request, grid_header(ranges));
  return evaluate_bound<Real>(context, call, bound, work_on_grid(call, bound, ranges, rows));
} catch (...) {
  rethrow_as_error();
}

template <class Real>
TopResult<Real> FormulaCalls<Real>::top(const Columns& table, const TopRequest& request) const try {
  const std::unique_ptr<Ranks> ranks = make_ranks(context.communicator);
  const Call call = call_of(*this, *ranks);
  const BoundRows bound = bind_top(call, request, header_of(table, "the table"));
  std::optional<DeviceRows> rows;
  ranks->agree([&] { rows.emplace(rows_of(context, table, bound, call.real)); });
  RowWork work = rows->in_place(work_on_table(bound, *rows));
  keep_in_range(call, bound, work);
  return top_as_views<Real>(context, work, request.options);
} catch (...) {
  rethrow_as_error();
}

template <class Real>
GridTopResult<Real> FormulaCalls<Real>::top(const Ranges& grid, const TopRequest& request) const try {
  const std::unique_ptr<Ranks> ranks = make_ranks(context.communicator);
  const Call call = call_of(*this, *ranks);
  const std::vector<Range> ranges = ranges_of(grid);
  Grid rows(ranges, call.real);
  const BoundRows bound = bind_top(call, request, grid_header(ranges));
  RowWork work = work_on_grid(call, bound, ranges, rows);
  keep_in_range(call, bound, work);

  GridTopResult<Real> result{top_as_views<Real>(context, work, request.options), {}};
  const Array best = device_of(context).download(view_of(result.rows).elements);
  for (const std::int64_t row : best.as<std::int64_t>()) {
    std::vector<Real>& point = result.points.emplace_back(ranges.size());
    for (int k = 0; k < std::ssize(ranges); ++k) point[k] = static_cast<Real>(rows.axis(k).at(row));
  }
  return result;
} catch (...) {
  rethrow_as_error();
}

template struct FormulaCalls<float>;
template struct FormulaCalls<double>;

}  // namespace everypair::detail
