// Binds the names of a pair formula to the columns of one or two tables, to --set values and to defaults.
#pragma once
#include <optional>

#include "everypair/cli/formula_input.hpp"
#include "everypair/cli/position.hpp"
#include "everypair/formula/builtins.hpp"
#include "everypair/formula/pair_names.hpp"

namespace everypair::detail {

struct PairFunction {
  Formula formula;
  const Builtin* builtin = nullptr;
};

// Collective. The argument `option` names a built-in, or is a formula or @FILE.
PairFunction read_pair_function(Run& run, const std::string& option);

// Where the values of an input come from.
struct InputSource {
  int column = -1;  // -1: `value` stands for every row
  double value = 0;
};

struct PairBinding {
  PairNames names;
  int axes = 0;  // of the position, without padding
  std::vector<InputSource> sources_i;
  std::vector<InputSource> sources_j;
  std::vector<double> parameters;  // the named ones
  std::vector<int> gradient;       // the inputs of --grad
};

// Row i comes from `queries`, if there are any. Notes what each name was bound to. With `pad`, a position of fewer axes
// is filled up to those of the built-ins.
PairBinding bind_pair(const Run& run, const PairFunction& function, const PairTable& input,
                      const std::optional<PairTable>& queries, bool pad);

}  // namespace everypair::detail
