// Checks a comparison and turns it into what kernels take.
#pragma once
#include "everypair/jobs/search/searches.hpp"
#include "everypair/kernels/bits/pairs.hpp"

namespace everypair::detail {

// All but the pointers and the skips. Refuses what does not fit together.
BitPairs describe_pairs(const Comparison& comparison);

}  // namespace everypair::detail
