// The rows of `eval` and `top`, from a table or a grid, joined with a bound formula.
#pragma once
#include "everypair/api/row_binding.hpp"
#include "everypair/jobs/grid.hpp"
#include "everypair/jobs/row_work.hpp"

namespace everypair::detail {

// Of integers, where all three numbers are whole.
Range range_of(const GridRange& range);

// Refuses a name that two ranges have.
TableHeader grid_header(const std::vector<Range>& ranges);

// The work refers to `bound` and to the source, whose first columns are `bound.inputs` in the call's precision.
RowWork work_on_table(const BoundRows& bound, RowSource& source);

// The same for the grid of these ranges. Warns of integers that the formula sees rounded.
RowWork work_on_grid(const Call& call, const BoundRows& bound, const std::vector<Range>& ranges, Grid& grid);

// Collective. Fast math regroups a formula, which some data cannot bear: the work then gets the formula as typed. On a
// CPU it also gets a compiled kernel in place of the interpreter, where one is cached or the rows are worth it.
void keep_in_range(const Call& call, const BoundRows& bound, RowWork& work);

}  // namespace everypair::detail
