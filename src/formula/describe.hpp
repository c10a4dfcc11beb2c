// Shows a program to a reader: the terms that are computed once, and the functor.
#pragma once
#include "everypair/formula/program.hpp"

namespace everypair::detail {

// `inputs` and `parameters` name the leaves, by their index.
std::string describe_program(const FormulaProgram& program, const std::vector<std::string>& inputs,
                             const std::vector<std::string>& parameters);

}  // namespace everypair::detail
