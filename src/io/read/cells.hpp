// Cuts a line into cells, and finds a column by its name.
#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "everypair/core/amounts.hpp"

namespace everypair::detail {

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
inline bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }

inline std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool equal_in_any_case(std::string_view a, std::string_view b);

// A line that starts with #, unless with a spreadsheet's error value such as #N/A.
bool is_comment(std::string_view line);

// In quotes, shortened, and with control characters spelled out: fit for a message.
std::string shown(std::string_view text);
std::string shown(std::span<const std::string> names);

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

// The separator that stands for any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

// Cells lose the blanks and quotes around them, and last until the next `split` or the end of the line's memory.
class Cells {
 public:
  enum class Fault : std::uint8_t { none, open_quote, text_after_quote, too_many };

  Fault split(std::string_view line, char separator, std::int64_t most);

  int size() const { return static_cast<int>(cells_.size()); }
  std::string_view operator[](int cell) const { return cells_[cell]; }
  auto begin() const { return cells_.begin(); }
  auto end() const { return cells_.end(); }

  // Not counting empty cells at the end.
  int filled() const;

 private:
  bool take_quoted(const char*& at, const char* end, char separator);

  std::vector<std::string_view> cells_;
  std::vector<char> unquoted_;
};

}  // namespace everypair::detail
