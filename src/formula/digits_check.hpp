// Checks whether rounding to single precision takes the digits that tell rows apart, as it does for time stamps.
#pragma once
#include "everypair/formula/range_check.hpp"

namespace everypair::detail {

struct LostDigits {
  int input = 0;
  double value = 0;  // one of that input which suffers
};

// Looks at the position, and wherever else the program adds, subtracts or orders a term of row i and one of row j. It
// reports an input only where rounding changes both the distance from a row to its nearest neighbour in such terms and
// that row's result by more than a thousandth.
std::optional<LostDigits> find_lost_digits(const FormulaProgram& typed, const LeafValues& values, const PairSet& pairs);

}  // namespace everypair::detail
