// Puts the hits of a patch in (i, j) order, on any backend.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/kernels/bits/pairs.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail {

// As BitEngine::sort_hits.
const Hit* sort_by_place(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count);

}  // namespace everypair::detail
