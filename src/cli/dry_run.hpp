// --dry-run: what a job would take, from a short timed sample.
#pragma once
#include "everypair/cli/fitting.hpp"

namespace everypair::detail {

// Runs some of `tiles` on this rank alone and prints the estimate.
void print_estimate(const Run& run, const FittedJob& fitted, const Plan& plan, Tiles tiles, double plan_seconds);

}  // namespace everypair::detail
