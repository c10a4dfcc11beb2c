// The displacement of a pair, to the nearest image where there is a periodic cell.
#pragma once
#include "everypair/core/periodic_box.hpp"
#include "everypair/formula/program.hpp"

namespace everypair::detail {

// For each axis, in the operations of a kernel.
NodeIds displacements_of(Graph& graph, const PairRequest& request);

// What those read of a skewed cell, from the request's `cell_parameter` on.
std::vector<double> cell_parameters(const PeriodicBox& box, Skew skew);

}  // namespace everypair::detail
