// The rows of `eval` and `top`: a table, or the grid that --grid describes.
#pragma once
#include "everypair/cli/formula_input.hpp"
#include "everypair/cli/task.hpp"
#include "everypair/front/row_table.hpp"

namespace everypair::detail {

// TABLE, then the command's own, then --grid and those of tables and formulas.
std::vector<Option> row_command_options(std::vector<Option> own);

// Both are collective.
RowTable row_table_of(Run& run, const Call& call);
RowWork open_rows(Run& run, const Call& call, RowTable& table, const BoundRows& bound, const std::vector<int>& shown,
                  Presentation& presentation);

}  // namespace everypair::detail
