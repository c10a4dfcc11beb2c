// Sorts the free names of a pair formula into columns, geometry and parameters.
#pragma once
#include "everypair/formula/program.hpp"

namespace everypair::detail {

struct PairNames {
  std::vector<std::string> inputs;  // the position comes first; an empty name is an axis of zeros
  int dimensions = 0;
  std::vector<std::string> parameters;  // from first_named_parameter on
  std::vector<Meaning> meanings;

  bool uses_geometry() const;
};

// Whether two spellings are one column.
using SameColumn = std::function<bool(const std::string&, const std::string&)>;

// Whatever is not `q_i`, `q_j`, `r`, `r2` or `d` before an axis is a parameter.
PairNames sort_pair_names(const Formula& formula, const std::vector<std::string>& position,
                          const SameColumn& same = std::equal_to<>());

// The input of that name, which is added if there is none.
int input_named(PairNames& names, const std::string& name, const SameColumn& same = std::equal_to<>());

}  // namespace everypair::detail
