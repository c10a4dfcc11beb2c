// Finds a column by its name or its number.
#pragma once
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace everypair::detail {

// The number in `#3`, which stands for the third column; else 0.
int column_number(std::string_view name);

// Finds many columns by name, each in constant time.
class ColumnIndex {
 public:
  ColumnIndex() = default;
  explicit ColumnIndex(std::span<const std::string> names);

  // The exact match, else the match in any letter case, else the column of that number, else -1. Refuses, in the name
  // of `file`, where two match.
  int find(std::string_view name, const std::string& file) const;

 private:
  int count_ = 0;
  std::unordered_map<std::string, std::vector<int>> exact_;
  std::unordered_map<std::string, std::vector<int>> in_lower_case_;
};

// For one column, as `ColumnIndex::find`.
int find_column(std::span<const std::string> names, std::string_view name, const std::string& file);

// The same, but refuses where none matches.
int require_column(std::span<const std::string> names, std::string_view name, const std::string& file);

}  // namespace everypair::detail
