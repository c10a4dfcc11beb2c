// Fast math regroups a formula of one row, which some data cannot bear.
#pragma once
#include "everypair/cli/binding.hpp"
#include "everypair/jobs/row_work.hpp"

namespace everypair::detail {

// Collective. Gives `work`, which was opened for `bound`, the formula as typed if its rows need that.
void keep_in_range(Run& run, const BoundRows& bound, RowWork& work);

}  // namespace everypair::detail
