// Binds the names of a pair formula to the columns of one or two tables, to given values and to defaults.
#pragma once
#include <optional>

#include "everypair/api/call.hpp"
#include "everypair/api/requests.hpp"
#include "everypair/formula/builtins.hpp"
#include "everypair/formula/pair_names.hpp"

namespace everypair::detail {

struct PairFunction {
  Formula formula;
  const Builtin* builtin = nullptr;
};

// `text` names a built-in, or is a formula.
PairFunction parse_pair_function(const Call& call, const std::string& text, const std::string& option);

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
  std::vector<int> gradient;       // the inputs of the request's `grad`
};

// Row i comes from `queries`, if there are any. Notes what each name was bound to. With `pad`, a position of fewer axes
// is filled up to those of the built-ins.
PairBinding bind_pair(const Call& call, const SumRequest& request, const PairFunction& function,
                      const TableHeader& input, const std::optional<TableHeader>& queries, bool pad);

}  // namespace everypair::detail
