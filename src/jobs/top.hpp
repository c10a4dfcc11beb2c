// everypair::top: the best K of any number of scored candidates.
#pragma once
#include <type_traits>

#include "everypair/jobs/context.hpp"
#include "everypair/jobs/top_job.hpp"
#include "everypair/kernels/rows/best_kernel.hpp"

namespace everypair {

// Best first, and ties to the lower row.
template <class Real>
struct TopResult {
  Kokkos::View<std::int64_t*, MemorySpace> rows;
  Kokkos::View<Real*, MemorySpace> scores;
  std::int64_t nans = 0;  // scores that were dropped for being NaN
};

namespace detail {

// Collective: the whole job. Defined for float and double.
template <class Real>
TopResult<Real> top_as_views(const Context& context, const RowWork& work, const TopOptions& options);

// Where the context has a checkpoint, adds what tells stored scores or a user's scorer from others.
RowWork with_identity(const Context& context, RowWork work);

}  // namespace detail

// Of scores that are stored: a View of rank 1.
template <class Scores, class Real = typename Scores::non_const_value_type>
auto top(const Context& context, const Scores& scores, const TopOptions& options) try {
  static_assert(std::is_same_v<Real, float> || std::is_same_v<Real, double>, "scores are float or double");
  static_assert(Scores::traits::rank == 1, "the scores are a View of rank 1");
  static_assert(Kokkos::SpaceAccessibility<ExecutionSpace, typename Scores::memory_space>::accessible);
  const detail::RowWork work{.kernel = detail::copying_top_kernel(detail::type_of<Real>()),
                             .functor = &detail::kNoParameters,
                             .rows = static_cast<std::int64_t>(scores.extent(0)),
                             .columns = {scores.data()},
                             .stride = static_cast<std::int64_t>(scores.stride(0))};
  return detail::top_as_views<Real>(context, detail::with_identity(context, work), options);
} catch (...) {
  detail::rethrow_as_error();
}

// Of the candidates 0 to `candidates` - 1, scored on the device by
//
//   KOKKOS_FUNCTION Real operator()(std::int64_t candidate, Real threshold) const;
//
// Once the scorer knows that a score is strictly worse than `threshold`, it may return any value that is. Otherwise it
// returns the score, the same each time: a few candidates are scored more than once.
template <class Scorer>
auto top(const Context& context, std::int64_t candidates, const Scorer& scorer, const TopOptions& options) try {
  using Real = decltype(scorer(candidates, 0.0F));
  static_assert(std::is_same_v<Real, float> || std::is_same_v<Real, double>, "scores are float or double");
  const detail::RowWork work{
      .kernel = detail::best_scorer_kernel<Real, Scorer>(), .functor = &scorer, .rows = candidates};
  return detail::top_as_views<Real>(context, detail::with_identity(context, work), options);
} catch (...) {
  detail::rethrow_as_error();
}

}  // namespace everypair
