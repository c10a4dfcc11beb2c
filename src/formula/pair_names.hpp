// Sorts the free names of a pair formula into columns, geometry and parameters.
#pragma once
#include "everypair/formula/program.hpp"

namespace everypair::detail {

struct PairNames {
  std::vector<std::string> inputs;  // the position comes first; an empty name is an axis of zeros
  int dimensions = 0;
  std::vector<std::string> parameters;  // from first_named_parameter on
  std::vector<Meaning> meanings;

  // Whether the formula reads r, r2 or a displacement; and those or `dot`.
  bool uses_geometry() const;
  bool uses_position() const;
};

// Whether two spellings are one column.
using SameColumn = std::function<bool(const std::string&, const std::string&)>;

// Whatever is not `q_i`, `q_j`, `r`, `r2`, `dot` or `d` before an axis is a parameter, and so is `dot` where it is set.
PairNames sort_pair_names(const Formula& formula, const std::vector<std::string>& position,
                          const SameColumn& same = std::equal_to<>(), bool dot_is_set = false);

// The input of that name, which is added if there is none.
int input_named(PairNames& names, const std::string& name, const SameColumn& same = std::equal_to<>());

}  // namespace everypair::detail
