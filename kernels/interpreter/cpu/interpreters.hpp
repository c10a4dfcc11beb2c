// The kernels that interpret a formula. They give the bytes that its compiled kernels would.
#pragma once
#include "everypair/kernels/interpreter/bytecode.hpp"
#include "everypair/kernels/rows/row_kernel.hpp"
#include "everypair/kernels/sum/kernel.hpp"

namespace everypair::detail {

SumKernel sum_interpreter(const Bytecode& code);
RowKernel row_interpreter(const Bytecode& code);

// The loops of `sum_interpreter` over listed pairs and over near ones.
void interpret_listed(const ListWork& work, std::int64_t first, std::int64_t end);
void interpret_near(const NearWork& work, std::int64_t first, std::int64_t end);

}  // namespace everypair::detail
