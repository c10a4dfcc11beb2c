// The rows of `eval` and `top`: a table, or the grid that --grid describes.
#pragma once
#include <memory>

#include "everypair/cli/binding.hpp"
#include "everypair/cli/task.hpp"
#include "everypair/io/table_file.hpp"
#include "everypair/jobs/grid.hpp"
#include "everypair/jobs/row_work.hpp"

namespace everypair::detail {

// TABLE, then the command's own, then --grid and those of tables and formulas.
std::vector<Option> row_command_options(std::vector<Option> own);

// Every call is collective.
class RowInput {
 public:
  explicit RowInput(Run& run);

  const std::vector<std::string>& names() const { return names_; }
  bool is_grid() const { return table_ == nullptr; }

  // The column of that name, or -1.
  int find(const std::string& name) const;

  // The columns that may follow the `fields` of a result: not its labels, and none whose name is taken.
  std::vector<int> columns_besides(const std::vector<std::string>& fields) const;

  // Reads the input, once. The work refers to this object and to `bound`.
  RowWork open(const BoundRows& bound, const std::vector<int>& shown, Presentation& presentation);

 private:
  void open_grid(RowWork& work, const std::vector<int>& inputs, const std::vector<int>& shown);
  void open_table(RowWork& work, const std::vector<int>& inputs, const std::vector<int>& shown,
                  Presentation& presentation);

  Run& run_;
  std::vector<std::string> names_;
  std::unique_ptr<TableFile> table_;
  std::unique_ptr<TableSource> rows_;
  std::vector<Range> ranges_;
  std::unique_ptr<Grid> grid_;
};

}  // namespace everypair::detail
