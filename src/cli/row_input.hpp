// The rows of `eval` and `top`: a table, or the grid that --grid describes.
#pragma once
#include <memory>

#include "everypair/api/row_input.hpp"
#include "everypair/cli/formula_input.hpp"
#include "everypair/cli/task.hpp"

namespace everypair::detail {

// TABLE, then the command's own, then --grid and those of tables and formulas.
std::vector<Option> row_command_options(std::vector<Option> own);

// Every call is collective.
class RowInput {
 public:
  RowInput(Run& run, Type real);

  const TableHeader& header() const { return header_; }
  bool is_grid() const { return table_ == nullptr; }

  // The columns that may follow the `fields` of a result: not its labels, and none whose name is taken.
  std::vector<int> columns_besides(const std::vector<std::string>& fields) const;

  // Reads the input, once. The work refers to this object and to `bound`.
  RowWork open(const Call& call, const BoundRows& bound, const std::vector<int>& shown, Presentation& presentation);

 private:
  RowWork open_table(const BoundRows& bound, Type real, const std::vector<int>& shown, Presentation& presentation);
  void hold_table(RowWork& work);

  Run& run_;
  TableHeader header_;
  std::unique_ptr<TableFile> table_;
  std::unique_ptr<TableSource> rows_;
  std::vector<Range> ranges_;
  std::unique_ptr<Grid> grid_;
};

}  // namespace everypair::detail
