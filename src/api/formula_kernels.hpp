// Gets the kernel of a formula: built in, from the cache or by compiling it, unless a CPU had better interpret it.
#pragma once
#include "everypair/api/call.hpp"
#include "everypair/formula/program.hpp"

namespace everypair::detail {

// Null where it is not built in.
KernelMaker prebuilt_kernel(const KernelSource& source);

// Collective. Returns the maker of the kernel for a job of so many pairs or rows; null where the call only compiles, or
// this rank is to interpret. Whatever compiles the program caches `spare` too, for runs with other data or settings.
KernelMaker provide_kernel(const Call& call, const FormulaProgram& program, double items,
                           std::vector<KernelSource> spare = {});

}  // namespace everypair::detail
