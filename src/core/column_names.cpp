// An exact name wins over one in another letter case, and that over a number.
#include "everypair/core/column_names.hpp"

#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/core/text.hpp"

namespace everypair::detail {
namespace {

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = to_lower(c);
  return lower;
}

}  // namespace

int column_number(std::string_view name) {
  int number = 0;
  return name.starts_with('#') && parse_exactly(name.substr(1), number) ? std::max(number, 0) : 0;
}

ColumnIndex::ColumnIndex(std::span<const std::string> names) : count_(static_cast<int>(names.size())) {
  for (int column = 0; column < count_; ++column) {
    exact_[names[column]].push_back(column);
    in_lower_case_[in_lower_case(names[column])].push_back(column);
  }
}

int ColumnIndex::find(std::string_view name, const std::string& file) const {
  auto found = exact_.find(std::string(name));
  if (found == exact_.end()) {
    found = in_lower_case_.find(in_lower_case(name));
    if (found == in_lower_case_.end()) return column_number(name) <= count_ ? column_number(name) - 1 : -1;
  }
  const std::vector<int>& columns = found->second;
  if (columns.size() == 1) return columns.front();
  refuse("{}: the name {} fits two columns, {} and {}; rename one", file, shown(name), columns[0] + 1, columns[1] + 1);
}

int find_column(std::span<const std::string> names, std::string_view name, const std::string& file) {
  return ColumnIndex(names).find(name, file);
}

int require_column(std::span<const std::string> names, std::string_view name, const std::string& file) {
  const int column = find_column(names, name, file);
  if (column < 0) refuse("{}: there is no column {}; the columns are {}", file, shown(name), shown(names));
  return column;
}

}  // namespace everypair::detail
