// Binds the names of a formula to columns and --set values, and gets its kernel: for `eval` and `top`.
#pragma once
#include <string>
#include <vector>

#include "everypair/cli/run.hpp"
#include "everypair/core/array.hpp"
#include "everypair/formula/program.hpp"
#include "everypair/kernels/rows/row_kernel.hpp"

namespace everypair::detail {

// --set, --precision and --math, which every command with a formula has.
std::vector<Option> formula_options();

// By --precision: f32 or f64.
Type precision_of(const Arguments& arguments);

enum class RowUse : std::uint8_t { eval, top };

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
  std::vector<std::string> outputs;  // the formula's outputs, then `d_a`, ... for --grad
  RowKernel kernel;                  // empty under `compile`
  Array functor;                     // its bytes
  std::string identity;              // tells this function from any other, for checkpoints and parts
  std::optional<RowFallback> fallback;
};

// Collective. Binds the formula in the argument `option` (text or @FILE) to `columns`, which name a table's columns or
// a grid's axes. Honours --set, --precision, --math and --grad, notes what each name was bound to, and compiles the
// kernel unless it is built in or cached. Starts no Kokkos. For `top`, refuses several outputs.
BoundRows bind_rows(Run& run, const std::string& option, const std::vector<std::string>& columns, RowUse use);

}  // namespace everypair::detail
