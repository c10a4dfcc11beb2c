// Runs a kernel's `strip` on the threads of a CPU.
#pragma once
#include "everypair/kernels/rows/passes.hpp"

namespace everypair::detail {

void evaluate_strips(const RowKernel& kernel, const void* functor, const EvalPass& pass);
void filter_strips(const RowKernel& kernel, const void* functor, const FilterPass& pass);

}  // namespace everypair::detail
