// The check of fast math samples the whole input: rows of every magnitude in each column, and others evenly spread.
#include "everypair/api/row_input.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "everypair/api/formula_kernels.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/formula/range_check.hpp"
#include "everypair/formula/toolchain.hpp"

namespace everypair::detail {
namespace {

using SampledRows = std::vector<std::vector<double>>;

constexpr std::int64_t kSpreadRows = 4096;
constexpr std::int64_t kRowsPerColumn = 512;
constexpr std::int64_t kScannedAtOnce = 1 << 18;

double number_at(const Array& column, std::int64_t row) {
  return column.type() == Type::f32 ? column.as<const float>()[row] : column.as<const double>()[row];
}

// The inputs are the first columns of the source.
SampledRows sample_table(RowSource& source, std::size_t inputs) {
  SampledRows sampled;
  const auto take = [&](const std::vector<Array>& columns, std::int64_t row) {
    std::vector<double>& values = sampled.emplace_back(inputs);
    for (std::size_t k = 0; k < inputs; ++k) values[k] = number_at(columns[k], row);
  };
  std::vector<MagnitudeScan> scans(inputs);
  const RowNumbers spread = spread_over(source.rows(), kSpreadRows);
  auto next = spread.begin();
  for (std::int64_t first = 0; first < source.rows(); first += kScannedAtOnce) {
    const std::int64_t count = std::min(kScannedAtOnce, source.rows() - first);
    const std::vector<Array> columns = source.read(first, count);
    for (std::size_t k = 0; k < inputs; ++k) scans[k].add(first, columns[k]);
    for (; next != spread.end() && *next < first + count; ++next) take(columns, *next - first);
  }
  for (const MagnitudeScan& scan : scans) {
    for (const std::int64_t row : scan.sample().rows(kRowsPerColumn)) take(source.read(row, 1), 0);
  }
  return sampled;
}

// Its ends, and values at doubling distances from 0.
std::vector<double> sample_axis(const Axis& axis) {
  const auto last = static_cast<double>(axis.count.value() - 1);
  const double zero = std::clamp(std::round(-axis.start / axis.step), 0.0, last);
  std::vector<double> values{axis.value(0), axis.value(last), axis.value(zero)};
  for (int doublings = 0; std::ldexp(1.0, doublings) < last; ++doublings) {
    for (const double index : {zero - std::ldexp(1.0, doublings), zero + std::ldexp(1.0, doublings)}) {
      if (index > 0 && index < last) values.push_back(axis.value(index));
    }
  }
  return values;
}

// Every other row combines only the first few values of the axes, which are their extremes.
SampledRows sample_grid(const std::vector<Axis>& axes) {
  constexpr std::size_t kExtremes = 5;
  SampledRows sampled(kSpreadRows);
  std::mt19937 random(1);
  for (const Axis& axis : axes) {
    const std::vector<double> values = sample_axis(axis);
    for (std::size_t n = 0; n < sampled.size(); ++n) {
      sampled[n].push_back(values[random() % (n % 2 == 0 ? values.size() : std::min(values.size(), kExtremes))]);
    }
  }
  return sampled;
}

// From the order in which the kernel reads them to that of the formula's leaves.
void renumber_inputs(SampledRows& rows, const FormulaProgram& program) {
  for (std::vector<double>& row : rows) {
    std::vector<double> by_leaf;
    for (std::size_t k = 0; k < row.size(); ++k) {
      const auto leaf = static_cast<std::size_t>(program.graph[program.inputs[k]].index);
      by_leaf.resize(std::max(by_leaf.size(), leaf + 1));
      by_leaf[leaf] = row[k];
    }
    row = std::move(by_leaf);
  }
}

// Collective.
bool needs_typed_form(const Call& call, const BoundRows& bound, const RowWork& work) {
  const State decision = call.ranks.from_root([&] {
    SampledRows rows = work.axes.empty() ? sample_table(*work.source, bound.inputs.size()) : sample_grid(work.axes);
    renumber_inputs(rows, bound.usual.program);
    const bool needed = rows_need_typed(bound.usual.program, bound.typed->program, bound.settings, rows);
    return State{{"as_typed", Array::scalar<std::uint8_t>(needed)}};
  });
  return scalar<std::uint8_t>(decision, "as_typed") != 0;
}

void use_form(const RowForm& form, RowWork& work) {
  work.kernel = form.kernel;
  work.functor = form.functor.bytes().data();
  work.identity["formula"] = Array::text(form.identity);
}

}  // namespace

Range range_of(const GridRange& range) {
  const auto is_whole = [](double x) { return std::abs(x) < 0x1p63 && x == std::floor(x); };
  const auto whole = [](double x) { return static_cast<std::int64_t>(x); };
  return is_whole(range.start) && is_whole(range.stop) && is_whole(range.step)
             ? Range::integers(range.name, whole(range.start), whole(range.stop), whole(range.step))
             : Range::reals(range.name, range.start, range.stop, range.step);
}

TableHeader grid_header(const std::vector<Range>& ranges) {
  std::vector<std::string> names;
  for (const Range& range : ranges) {
    if (std::ranges::count(names, range.name) > 0) refuse("--grid names {} twice", range.name);
    names.push_back(range.name);
  }
  const auto find = [names](const std::string& name) {
    const auto found = std::ranges::find(names, name);
    return found == names.end() ? -1 : static_cast<int>(found - names.begin());
  };
  return {.name = "the grid", .columns = names, .find = find, .is_grid = true};
}

RowWork work_on_table(const BoundRows& bound, RowSource& source) {
  RowWork work{.rows = source.rows(), .source = &source};
  use_form(bound.usual, work);
  work.identity["formula_columns"] = Array(bound.inputs);
  return work;
}

RowWork work_on_grid(const Call& call, const BoundRows& bound, const std::vector<Range>& ranges, Grid& grid) {
  RowWork work = work_on_table(bound, grid);
  for (const int column : bound.inputs) {
    work.axes.push_back(grid.axis(column));
    if (!ranges[column].rounds_in(call.real)) continue;
    call.warn(fmt::format("the grid's {} passes 2^{}, so the formula sees it rounded", ranges[column].name,
                          call.real == Type::f32 ? 24 : 53));
  }
  return work;
}

void keep_in_range(const Call& call, const BoundRows& bound, RowWork& work) {
  const bool as_typed = bound.typed && needs_typed_form(call, bound, work);
  if (as_typed) call.note("the formula runs as typed, since regrouping it would underflow or overflow");
  const RowForm& form = as_typed ? *bound.typed : bound.usual;
  if (form.program.results.empty() || (kToolchain.on_gpu && !as_typed)) return;
  use_form(form, work);
  if (const KernelFiller make = provide_kernel(call, form.program, {static_cast<double>(work.rows)})) {
    make(&work.kernel);
    work.functor = form.parameters.bytes().data();
  }
}

}  // namespace everypair::detail
