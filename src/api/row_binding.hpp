// Binds the names of a formula to columns and given values, and gets its kernel: for `eval` and `top`.
#pragma once
#include <string>
#include <vector>

#include "everypair/api/call.hpp"
#include "everypair/api/requests.hpp"
#include "everypair/formula/program.hpp"
#include "everypair/kernels/rows/row_kernel.hpp"

namespace everypair::detail {

// One way to compute a formula.
struct RowForm {
  FormulaProgram program;
  Array parameters;      // the functor of its compiled kernel
  std::string identity;  // tells this function from any other, for checkpoints and parts

  // A kernel that serves until the number of rows is known: on a CPU, the interpreter.
  RowKernel kernel;
  Array functor;
};

struct BoundRows {
  std::vector<int> inputs;           // the column that each input of the kernel reads; there may be none
  std::vector<std::string> outputs;  // the formula's outputs, then `d_a`, ... for `grad`
  RowForm usual;                     // with no program where the score is a column

  // For rows on which fast math's regrouping would underflow or overflow. It reads the same inputs in the same order.
  std::optional<RowForm> typed;
  std::vector<double> settings;  // the values of the formula's parameters
};

// Collective. Each notes what the names were bound to. For a GPU, or where the call only compiles, it compiles the
// kernel unless that is cached. They start no Kokkos.
//
// With `pullbacks`, `eval` gives a backward pass: step n, from 1, weighs the output F before it by the column "n:F",
// and its outputs are the derivatives by the variables that it lists.
BoundRows bind_eval(const Call& call, const EvalRequest& request, const TableHeader& table,
                    const std::vector<std::vector<std::string>>& pullbacks = {});
BoundRows bind_top(const Call& call, const TopRequest& request, const TableHeader& table);

}  // namespace everypair::detail
