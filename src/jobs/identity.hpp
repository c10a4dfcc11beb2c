// Tells a job from any other, for its checkpoints and parts.
#pragma once
#include "everypair/core/ranks.hpp"
#include "everypair/files/job_record.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair {
struct Context;
}

namespace everypair::detail {

// Collective. The root works out the checksums. The command is left empty.
JobRecord record_of(const Context& context, Job& job, Ranks& ranks);

// Runs a small job on this rank alone, to tell a user's functor from others by what it computes.
Array checksum_of_result(const Context& context, Job& job);

// What the kernels run with: AVX-512, AVX2, NEON or none.
std::string vector_instructions();
std::string sleef_version();

}  // namespace everypair::detail
