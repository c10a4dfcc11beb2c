// The kernels that interpret a formula, for code that does not see Kokkos. A GPU build has none.
#pragma once
#include "everypair/core/array.hpp"
#include "everypair/kernels/interpreter/bytecode.hpp"
#include "everypair/kernels/rows/row_kernel.hpp"
#include "everypair/kernels/sum/kernel.hpp"

namespace everypair::detail {

// Each sets the kernel, and returns its functor, which owns the code.
Array interpret(Bytecode code, SumKernel& kernel);
Array interpret(Bytecode code, RowKernel& kernel);

}  // namespace everypair::detail
