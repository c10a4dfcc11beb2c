// everypair::sum, eval and top with formulas and built-ins, on tables of named columns.
#pragma once
#include <string>
#include <utility>
#include <vector>

#include "everypair/api/requests.hpp"
#include "everypair/jobs/eval.hpp"
#include "everypair/jobs/sum.hpp"
#include "everypair/jobs/top.hpp"

// The installed CMake package says where it lies, since compiling a formula needs its headers.
#ifndef EVERYPAIR_INSTALLED_HEADERS
#define EVERYPAIR_INSTALLED_HEADERS ""
#endif

namespace everypair {

// Floats, doubles or integers of 32 or 64 bits. A table is a vector of columns of one length.
class NamedColumn {
 public:
  // Shares a View of rank 1, with any stride, on the host or the device.
  template <class View, class = typename View::memory_space>
  NamedColumn(std::string name, const View& view)
      : name_(std::move(name)), values_(detail::view_of(view, std::make_shared<View>(view))) {
    static_assert(View::traits::rank == 1, "a column is a View of rank 1, such as subview(table, Kokkos::ALL, 0)");
  }

  template <class T>
  NamedColumn(std::string name, std::vector<T> values)
      : name_(std::move(name)), values_(detail::column_view(detail::Array(std::move(values)))) {}

  // For front ends in other languages.
  NamedColumn(std::string name, detail::ArrayView values) : name_(std::move(name)), values_(std::move(values)) {}

  const std::string& name() const { return name_; }
  const detail::ArrayView& values() const { return values_; }

 private:
  std::string name_;
  detail::ArrayView values_;
};

template <class Result>
struct WithNames : Result {
  std::vector<std::string> names;  // of the columns of `values`
};

template <class Real>
struct GridTopResult : TopResult<Real> {
  std::vector<std::vector<Real>> points;  // the coordinates of each of `rows`
};

namespace detail {

// Defined for float and double.
template <class Real>
struct FormulaCalls {
  using Columns = std::vector<NamedColumn>;
  using Ranges = std::vector<GridRange>;

  WithNames<SumResult<Real>> sum(const Columns* queries, const Columns& table, const SumRequest& request) const;
  WithNames<EvalResult<Real>> eval(const Columns& table, const EvalRequest& request) const;
  WithNames<EvalResult<Real>> eval(const Ranges& grid, const EvalRequest& request) const;
  TopResult<Real> top(const Columns& table, const TopRequest& request) const;
  GridTopResult<Real> top(const Ranges& grid, const TopRequest& request) const;

  const Context& context;
  const char* headers;
};

}  // namespace detail

// In all of these, `Real` is the type of the arithmetic and the results, whatever the types of the columns.

// For each row, the sum of a pair formula over the other rows. The totals of the outputs are followed by the virial,
// row by row, and by the derivatives by parameters.
template <class Real = double>
WithNames<SumResult<Real>> sum(const Context& context, const std::vector<NamedColumn>& table,
                               const SumRequest& request) {
  return detail::FormulaCalls<Real>{context, EVERYPAIR_INSTALLED_HEADERS}.sum(nullptr, table, request);
}

// For each query i, the sum over every row j of the table.
template <class Real = double>
WithNames<SumResult<Real>> sum(const Context& context, const std::vector<NamedColumn>& queries,
                               const std::vector<NamedColumn>& table, const SumRequest& request) {
  return detail::FormulaCalls<Real>{context, EVERYPAIR_INSTALLED_HEADERS}.sum(&queries, table, request);
}

// A formula at each row. Every rank evaluates the rows that it was given, and sends nothing.
template <class Real = double>
WithNames<EvalResult<Real>> eval(const Context& context, const std::vector<NamedColumn>& table,
                                 const EvalRequest& request) {
  return detail::FormulaCalls<Real>{context, EVERYPAIR_INSTALLED_HEADERS}.eval(table, request);
}

// A grid is never stored. Its last range varies fastest.
template <class Real = double>
WithNames<EvalResult<Real>> eval(const Context& context, const std::vector<GridRange>& grid,
                                 const EvalRequest& request) {
  return detail::FormulaCalls<Real>{context, EVERYPAIR_INSTALLED_HEADERS}.eval(grid, request);
}

// The best K rows.
template <class Real = double>
TopResult<Real> top(const Context& context, const std::vector<NamedColumn>& table, const TopRequest& request) {
  return detail::FormulaCalls<Real>{context, EVERYPAIR_INSTALLED_HEADERS}.top(table, request);
}

template <class Real = double>
GridTopResult<Real> top(const Context& context, const std::vector<GridRange>& grid, const TopRequest& request) {
  return detail::FormulaCalls<Real>{context, EVERYPAIR_INSTALLED_HEADERS}.top(grid, request);
}

}  // namespace everypair
