// Whether a job fits in memory.
#pragma once
#include "everypair/front/placement.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair::detail {

// What this process holds now: mostly the inputs.
std::int64_t resident_bytes();

// The most that it has held so far, with the pages of mapped files.
std::int64_t peak_resident_bytes();

// Such as 8G, 1.5 GiB or 500MB. K, M, G and T are powers of 1024, and before a lone B of 1000. `what` names the option.
std::int64_t parse_size(const std::string& text, const std::string& what);

// The bytes that this rank may still take on the host.
double free_memory(const Placement& placement);

// Refuses a job that the node or the GPU cannot hold, with the size that it needs.
void check_memory(const Needs& needs, const Placement& placement, const Gpu& gpu);

}  // namespace everypair::detail
