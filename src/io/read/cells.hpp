// Cuts a line into cells.
#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "everypair/core/amounts.hpp"
#include "everypair/core/column_names.hpp"
#include "everypair/core/text.hpp"

namespace everypair::detail {

// A line that starts with #, unless with a spreadsheet's error value such as #N/A.
bool is_comment(std::string_view line);

// Whether the first cell of a last row shows that a spreadsheet has added it.
bool names_a_total(std::string_view cell);
inline constexpr const char* kDoubtOfTotal = "the last row looks like a total, but is read as any other";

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
