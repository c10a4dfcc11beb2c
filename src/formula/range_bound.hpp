// Proves by interval arithmetic that a program neither underflows nor overflows, which spares emulating it.
#pragma once
#include "everypair/formula/terms.hpp"

namespace everypair::detail {

// True only where no step of the Emulator leaves the normal range, on any pair of these rows.
bool stays_in_range(const FormulaProgram& program, const LeafValues& values);

}  // namespace everypair::detail
