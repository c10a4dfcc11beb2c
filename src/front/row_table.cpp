// Asks a table for the columns that a formula reads and a result shows.
#include "everypair/front/row_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "everypair/front/frames.hpp"
#include "everypair/front/tables.hpp"

namespace everypair::detail {

RowTable::RowTable(const Call& call, const Input& input, const TableOptions& options)
    : call_(call), table_(std::make_unique<TableFile>(input, options, call.ranks)) {
  check_has_frames(options.frame, *table_);
  header_ = header_of(input.name, *table_);
}

RowTable::RowTable(const Call& call, std::vector<Range> ranges)
    : call_(call),
      header_(grid_header(ranges)),
      ranges_(std::move(ranges)),
      grid_(std::make_unique<Grid>(ranges_, call.real)) {}

std::vector<int> RowTable::columns_besides(const std::vector<std::string>& fields, bool shows_labels) const {
  const int labels = shows_labels ? header_.id_column : -1;
  std::unordered_set<std::string_view> taken(fields.begin(), fields.end());
  taken.insert("i");
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(header_.columns); ++column) {
    const std::string& name = header_.columns[column];
    if (column == labels || name.empty()) continue;
    if (taken.insert(name).second) {
      columns.push_back(column);
    } else if (is_grid()) {
      call_.warn(fmt::format("the grid's {0} is not shown, since the result has a column {0} of its own", name));
    }
  }
  return columns;
}

RowWork RowTable::open(const BoundRows& bound, const std::vector<int>& shown, Presentation& presentation) {
  if (is_grid()) {
    RowWork work = work_on_grid(call_, bound, ranges_, *grid_);
    for (const int column : shown) work.shown.push_back({header_.columns[column], column});
    return work;
  }
  const std::vector<int>& inputs = bound.inputs;
  std::vector<ColumnRequest> requests;
  requests.reserve(inputs.size() + shown.size());
  for (const int column : inputs) requests.push_back({column, ColumnRequest::As::number_or_nan, call_.real});
  std::vector<ShownColumn> places;
  for (const int column : shown) {
    const auto input = std::ranges::find(inputs, column);
    const bool is_read = input != inputs.end();
    places.push_back(
        {header_.columns[column], static_cast<int>(is_read ? input - inputs.begin() : std::ssize(requests))});
    if (!is_read) requests.push_back({column, ColumnRequest::As::anything});
  }
  rows_ = table_->stream(requests, presentation.ids);
  for (const int column : shown) {
    if (!table_->words(column).empty()) presentation.words[header_.columns[column]] = table_->words(column);
  }
  RowWork work = work_on_table(bound, *rows_);
  work.shown = std::move(places);
  return work;
}

void RowTable::hold(RowWork& work) {
  for (const Array& column : rows_->hold(work.kernel.inputs)) work.columns.push_back(column.bytes().data());
}

}  // namespace everypair::detail
