// everypair::sum: for each row of a table, the sum of a pair function over the other rows.
#pragma once
#include <string>
#include <utility>
#include <vector>

#include "everypair/core/array_view.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/jobs/sum_job.hpp"
#include "everypair/kernels/sum/make_kernel.hpp"
#include "everypair/kernels/sum/user_functor.hpp"

namespace everypair {

template <class Real>
struct SumResult {
  Kokkos::View<Real**, Kokkos::LayoutLeft, MemorySpace> values;  // rows by channels
  std::vector<double> totals;                                    // of each output; with Reduce::sum only
};

namespace detail {

// Fills `values`, on the device, and returns the totals. The tables give the problem its terms and sizes.
std::vector<double> run_sum(const Context& context, SumProblem problem, const ArrayView& table,
                            const std::optional<ArrayView>& queries, const Array& values);

// The same for a problem that has them.
std::vector<double> complete_sum(const Context& context, std::shared_ptr<const SumProblem> problem,
                                 const Array& values);

template <class View>
constexpr int static_columns() {
  using Row = typename View::non_const_data_type;
  static_assert(std::rank_v<Row> == 1 && std::is_pointer_v<std::remove_extent_t<Row>>,
                "a table is a View with a fixed number of columns, such as View<double*[4]>");
  return std::extent_v<Row>;
}

template <class Functor>
SumResult<typename Functor::Real> sum_with(const Context& context, const Functor& functor, SumOptions options,
                                           const ArrayView& table, const std::optional<ArrayView>& queries = {}) {
  constexpr Loops kLoops = Functor::kOutputs < Functor::kChannels ? Loops::sum : Loops::all;
  SumProblem problem{.options = std::move(options)};
  problem.kernel = make_sum_kernel<Functor, kLoops>();
  problem.functor = Array::borrow(reinterpret_cast<const std::uint8_t*>(&functor), sizeof functor);
  problem.outputs = Functor::kOutputs;
  for (int k = 0; k < Functor::kChannels; ++k) problem.fields.push_back("channel " + std::to_string(k));
  SumResult<typename Functor::Real> result;
  result.values = device_of(context).result<decltype(result.values)>("sum::result", queries.value_or(table).shape[0],
                                                                     Functor::kChannels);
  const auto size = static_cast<std::int64_t>(result.values.size());
  result.totals = run_sum(context, std::move(problem), table, queries,
                          Array::borrow(result.values.data(), size, {}, Place::device));
  return result;
}

}  // namespace detail

// `table` is a View of floats or doubles with a fixed number of columns, such as View<double*[4]>, in any layout and
// memory space. The functor is trivially copyable, and is written over a lane type T with everypair::math:
//
//   template <class T> EVERYPAIR_FUNCTION T operator()(const T* i, const T* j) const;  // f(i, j), from two rows
//
// `static constexpr bool kSymmetric = true` promises that f(j, i) = f(i, j), which saves evaluating it. For forces,
// cutoffs and several outputs, a functor states `kChannels` and gives both rows their shares: see docs/sums.md.
template <class Table, class Functor>
SumResult<typename Table::non_const_value_type> sum(const Context& context, const Table& table, const Functor& functor,
                                                    SumOptions options = {}) try {
  using Real = typename Table::non_const_value_type;
  using detail::ColumnShare;
  constexpr int kColumns = detail::static_columns<Table>();
  if constexpr (!detail::GivesShares<Functor> && !detail::Symmetric<Functor>) {
    if (options.mirror == Mirror::swap) {
      const detail::UserFunctor<Functor, Real, kColumns, kColumns, ColumnShare::swapped> swapping{functor};
      return detail::sum_with(context, swapping, std::move(options), detail::view_of(table));
    }
  }
  const detail::UserFunctor<Functor, Real, kColumns, kColumns, ColumnShare::same> adapted{functor};
  return detail::sum_with(context, adapted, std::move(options), detail::view_of(table));
} catch (...) {
  detail::rethrow_as_error();
}

// For each query, the sum over every row of the table. The functor's i is a query, and its j a row of the table.
template <class Queries, class Table, class Functor>
requires(Kokkos::is_view<Table>::value) SumResult<typename Table::non_const_value_type> sum(
    const Context& context, const Queries& queries, const Table& table, const Functor& functor, SumOptions options = {})
try {
  using Real = typename Table::non_const_value_type;
  static_assert(std::is_same_v<Real, typename Queries::non_const_value_type>, "queries and table differ in precision");
  const detail::UserFunctor<Functor, Real, detail::static_columns<Queries>(), detail::static_columns<Table>(),
                            detail::ColumnShare::none>
      adapted{functor};
  return detail::sum_with(context, adapted, std::move(options), detail::view_of(table), detail::view_of(queries));
} catch (...) {
  detail::rethrow_as_error();
}

}  // namespace everypair
