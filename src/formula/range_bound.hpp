// Proves by interval arithmetic that a program neither underflows nor overflows, which spares emulating it.
#pragma once
#include "everypair/formula/terms.hpp"

namespace everypair::detail {

// True only where no step of the Emulator leaves the normal range to any effect, on any pair of these rows. Where
// `overflow_is_seen`, a step may overflow if a result is then sure not to be finite.
bool stays_in_range(const FormulaProgram& program, const LeafValues& values, bool overflow_is_seen = false);

}  // namespace everypair::detail
