// Gets the kernel of a formula: built in, from the cache, or by compiling it.
#pragma once
#include "everypair/api/call.hpp"
#include "everypair/formula/program.hpp"

namespace everypair::detail {

// Null where it is not built in.
KernelMaker prebuilt_kernel(const KernelSource& source);

// Collective. Returns the maker of the first source, or null where the call only compiles. The others are only cached,
// for runs with other data or settings.
KernelMaker provide_kernel(const Call& call, std::vector<KernelSource> sources);

}  // namespace everypair::detail
