// The rows of `eval` and `top`: a table, or a grid.
#pragma once
#include <memory>

#include "everypair/api/row_input.hpp"
#include "everypair/io/output.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {

// Every call is collective.
class RowTable {
 public:
  RowTable(const Call& call, const Input& input, const TableOptions& options);
  RowTable(const Call& call, std::vector<Range> ranges);

  const TableHeader& header() const { return header_; }
  bool is_grid() const { return table_ == nullptr; }

  // The columns that may follow the `fields` of a result: none whose name is taken, nor the labels where `i` shows
  // them.
  std::vector<int> columns_besides(const std::vector<std::string>& fields, bool shows_labels = true) const;

  // Reads the input, once. The work refers to this object and to `bound`, and has yet to pass `keep_in_range`.
  RowWork open(const BoundRows& bound, const std::vector<int>& shown, Presentation& presentation);

  // After `open`, of a table: gives the work its inputs whole, in place of a window at a time.
  void hold(RowWork& work);

 private:
  const Call& call_;
  TableHeader header_;
  std::unique_ptr<TableFile> table_;
  std::unique_ptr<TableSource> rows_;
  std::vector<Range> ranges_;
  std::unique_ptr<Grid> grid_;
};

}  // namespace everypair::detail
