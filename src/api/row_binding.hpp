// Binds the names of a formula to columns and given values, and gets its kernel: for `eval` and `top`.
#pragma once
#include <string>
#include <vector>

#include "everypair/api/call.hpp"
#include "everypair/api/requests.hpp"
#include "everypair/formula/program.hpp"
#include "everypair/kernels/rows/row_kernel.hpp"

namespace everypair::detail {

// The formula as typed, for rows on which fast math's regrouping would underflow or overflow.
struct RowFallback {
  FormulaProgram regrouped;
  FormulaProgram typed;  // reads the same inputs in the same order
  std::vector<double> parameters;
  Array functor;
  std::string identity;
};

struct BoundRows {
  std::vector<int> inputs;           // the column that each input of the kernel reads; there may be none
  std::vector<std::string> outputs;  // the formula's outputs, then `d_a`, ... for `grad`
  RowKernel kernel;                  // empty where the call only compiles
  Array functor;                     // its bytes
  std::string identity;              // tells this function from any other, for checkpoints and parts
  std::optional<RowFallback> fallback;
};

// Collective. Each notes what the names were bound to, and compiles the kernel unless it is built in or cached. They
// start no Kokkos.
BoundRows bind_eval(const Call& call, const EvalRequest& request, const TableHeader& table);
BoundRows bind_top(const Call& call, const TopRequest& request, const TableHeader& table);

}  // namespace everypair::detail
