// Tiles go to whichever rank is free, so every rank must compute the same bytes from a tile.
#pragma once
#include "everypair/core/ranks.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair {
struct Context;
}

namespace everypair::detail {

// Collective. Refuses ranks that cut the job into other tiles or, unless it is exact, that round differently.
void require_alike_ranks(const Context& context, const Job& job, const Plan& plan, Ranks& ranks);

}  // namespace everypair::detail
