// Checks whether rounding to single precision takes the digits that tell nearby rows apart, as it does for time stamps.
#pragma once
#include "everypair/formula/range_check.hpp"

namespace everypair::detail {

struct LostDigits {
  int input = 0;
  double value = 0;  // one of that input which suffers
};

// Looks at the inputs whose differences the program takes. It reports one only where rounding changes both the distance
// from a row to its nearest neighbour and that row's result by more than a thousandth.
std::optional<LostDigits> find_lost_digits(const FormulaProgram& typed, const LeafValues& values, const PairSet& pairs);

}  // namespace everypair::detail
