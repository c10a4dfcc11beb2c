// Checks the range of the data before a run. Regrouping joins factors that the typed formula keeps apart, and their
// product may underflow or overflow. Both programs are emulated on the rows most at risk, and the typed one is chosen
// only on the evidence of a row that it gets right and the other does not: all other jobs keep their speed and bytes.
#pragma once
#include "everypair/formula/samples.hpp"

namespace everypair::detail {

// The pairs of a sum. Row i is a query, if there are any.
struct PairSet {
  std::int64_t rows = 0;
  std::optional<std::int64_t> queries;
  int dimensions = 0;
  int channels = 1;  // the first ones, which reach the result
  Reduce reduce = Reduce::sum;
  bool negates_columns = false;  // row j receives -f(i, j)

  RowNumbers dropped;
  std::optional<std::vector<std::array<std::int64_t, 2>>> listed;                // these pairs alone
  RowPairFilter counts = [](std::int64_t i, std::int64_t j) { return i != j; };  // in one set, in either order
};

struct RangeVerdict {
  bool as_typed = false;
  std::optional<std::int64_t> lost_row;  // one whose result the chosen program loses to underflow or overflow
};

RangeVerdict check_pair_range(const FormulaProgram& regrouped, const FormulaProgram& typed, const LeafValues& values,
                              const PairSet& pairs);

// For a formula of one row: whether one of `rows`, which each hold a value for each input, needs it as typed.
bool rows_need_typed(const FormulaProgram& regrouped, const FormulaProgram& typed,
                     const std::vector<double>& parameters, const std::vector<std::vector<double>>& rows);

}  // namespace everypair::detail
