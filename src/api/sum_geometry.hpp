// A sum's cutoff and periodic cell: their checks, their parameters, and the spatial plan that they allow.
#pragma once
#include "everypair/api/sum_request.hpp"

namespace everypair::detail {

PeriodicBox checked_box(const SumRequest& request, const SumInput& input, const PairBinding& binding);

// Those of the cutoff and the box, the named ones, and those of a skewed cell.
std::vector<double> all_parameters(const Call& call, std::optional<double> cutoff, const PeriodicBox& box,
                                   const PairBinding& binding, Skew skew);

// Null where a plan would not pay.
std::shared_ptr<const SpatialFrame> frame_of(const Call& call, double cutoff, const PeriodicBox& box, int axes,
                                             const LeafValues& values, const SumProblem& problem);

}  // namespace everypair::detail
