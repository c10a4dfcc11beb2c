// Gets the kernel of a formula: built in, from the cache or by compiling it, unless a CPU had better interpret it.
#pragma once
#include "everypair/api/call.hpp"
#include "everypair/formula/program.hpp"

namespace everypair::detail {

// Fills a SumKernel or a RowKernel.
using KernelFiller = std::function<void(void* kernel)>;

struct KernelNeed {
  double items = 0;                   // the pairs or rows of the job
  std::vector<KernelSource> spare{};  // for runs with other data or settings; a C++ compiler caches these too
  bool is_builtin = false;            // so it runs whatever is wrong with the cache or the compiler
};

// Collective. Empty where the call only compiles, or this rank is to interpret.
KernelFiller provide_kernel(const Call& call, const FormulaProgram& program, KernelNeed need);

}  // namespace everypair::detail
