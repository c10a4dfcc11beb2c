// --dry-run: what a job would take, from a short timed sample.
#pragma once
#include "everypair/cli/run.hpp"

namespace everypair::detail {

// Runs some of `tiles` on this rank alone and prints the estimate. `held` is what the rank held before `Job::load`.
void print_estimate(const Run& run, Job& job, const Plan& plan, Tiles tiles, const Needs& needs, std::int64_t held,
                    double plan_seconds);

}  // namespace everypair::detail
