// Writes for the interpreter what functor_writer.hpp writes for a compiler.
#pragma once
#include "everypair/core/array.hpp"
#include "everypair/formula/program.hpp"
#include "everypair/kernels/interpreter/bytecode.hpp"

namespace everypair::detail {

// `functor` holds the values of the program's parameters.
Bytecode pair_bytecode(const FormulaProgram& program, const Array& functor);
Bytecode row_bytecode(const FormulaProgram& program, const Array& functor);

}  // namespace everypair::detail
