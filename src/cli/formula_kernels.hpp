// Gets the kernel of a formula: built in, from the cache, or by compiling it.
#pragma once
#include "everypair/cli/run.hpp"
#include "everypair/formula/program.hpp"

namespace everypair::detail {

// Null where the program does not hold it.
KernelMaker prebuilt_kernel(const KernelSource& source);

// Collective. Returns the maker of the first source, or null under `compile`. The others are only cached, for runs
// with other data or settings.
KernelMaker provide_kernel(Run& run, std::vector<KernelSource> sources);

}  // namespace everypair::detail
