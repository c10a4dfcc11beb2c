// Puts the hits of a patch in (i, j) order, on any backend.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/kernels/reducers/hits.hpp"

namespace everypair::detail {

// `spare` has room for as many hits. Returns whichever of the two holds the outcome.
const Hit* sort_by_place(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count);

// The same, and quicker where each row's hits come in a few runs that are in order.
const Hit* sort_runs_by_place(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count);

}  // namespace everypair::detail
