// everypair::eval: a function of each row of a table.
#pragma once
#include <string>
#include <type_traits>

#include "everypair/jobs/context.hpp"
#include "everypair/jobs/eval_job.hpp"
#include "everypair/kernels/math/functions.hpp"
#include "everypair/kernels/rows/best_kernel.hpp"

namespace everypair {

template <class Real>
struct EvalResult {
  Kokkos::View<Real**, Kokkos::LayoutLeft, MemorySpace> values;  // rows x outputs
  std::int64_t not_finite = 0;                                   // values that are NaN or infinite
};

namespace detail {

template <class Number, class Function>
struct RowFunctorOf {
  using Real = Number;
  static constexpr int kInputs = Function::kInputs;
  static constexpr int kOutputs = Function::kOutputs;

  template <class Lane>
  EVERYPAIR_FUNCTION void operator()(const Lane* in, Lane* out) const {
    function(in, out);
  }

  Function function;
};

}  // namespace detail

// `points` is a View of rows x inputs, in any layout; LayoutLeft is the quickest. The function has the constants
// `kInputs` and `kOutputs`, and
//
//   template <class Lane> KOKKOS_FUNCTION void operator()(const Lane* in, Lane* out) const;
//
// Every rank evaluates the points that it was given and sends nothing, since sending a row costs more than computing
// it.
template <class Points, class Function, class Real = typename Points::non_const_value_type>
auto eval(const Context& context, const Points& points, const Function& function) try {
  using Functor = detail::RowFunctorOf<Real, Function>;
  static_assert(std::is_same_v<Real, float> || std::is_same_v<Real, double>, "points are float or double");
  static_assert(Points::traits::rank == 2, "the points are a View of rank 2");
  static_assert(Kokkos::SpaceAccessibility<ExecutionSpace, typename Points::memory_space>::accessible);
  if (points.extent_int(1) != Functor::kInputs) {
    throw Error("the function takes " + std::to_string(Functor::kInputs) + " inputs, but the points have " +
                std::to_string(points.extent(1)) + " columns");
  }

  const Functor functor{function};
  detail::RowWork work{.kernel = detail::best_eval_kernel<Functor>(),
                       .functor = &functor,
                       .rows = static_cast<std::int64_t>(points.extent(0)),
                       .stride = static_cast<std::int64_t>(points.stride(0))};
  for (int k = 0; k < Functor::kInputs; ++k) work.columns.push_back(points.data() + k * points.stride(1));
  EvalResult<Real> result;
  result.values =
      detail::device_of(context).result<decltype(result.values)>("values", points.extent(0), Functor::kOutputs);
  result.not_finite = detail::evaluate_all(context, work, result.values.data(), result.values.stride(1));
  return result;
} catch (...) {
  detail::rethrow_as_error();
}

}  // namespace everypair
