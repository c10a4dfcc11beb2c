// Whether a job fits in memory.
#pragma once
#include "everypair/front/placement.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair::detail {

// What this process holds now: mostly the inputs.
std::int64_t resident_bytes();

// The bytes that this rank may still take on the host.
double free_memory(const Placement& placement);

// Refuses a job that the node or the GPU cannot hold, with the size that it needs.
void check_memory(const Needs& needs, const Placement& placement, const Gpu& gpu);

}  // namespace everypair::detail
