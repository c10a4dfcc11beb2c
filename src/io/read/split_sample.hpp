// The first lines of a table, cut into cells by the separator that suits them best.
#pragma once
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/line_reader.hpp"

namespace everypair::detail {

// A tie goes to the earlier.
inline constexpr std::array<char, 5> kSeparators{'\t', ';', ',', '|', kBlanks};

struct SampleRow {
  const Line* line = nullptr;
  std::vector<std::string> cells;
  std::vector<bool> is_number;
  int filled = 0;
  int numbers = 0;
  std::int64_t digits = 0;  // within the numbers

  int size() const { return static_cast<int>(cells.size()); }
  bool fits(int width) const { return filled <= width && width <= size(); }
};

// `text` is the line, or the end of it.
SampleRow split_row(const Line& line, std::string_view text, char separator);

// Lines that a quoted cell spans, as one.
std::vector<Line> join_quoted_lines(const std::vector<Line>& sample, char separator);

// The sample as one separator cuts it. Its rows point into it, so it may be moved but not copied.
struct SplitSample {
  char separator = kBlanks;
  std::vector<Line> lines;
  std::vector<SampleRow> rows;
  int width = 0;  // the commonest among rows with numbers
  int regular_rows = 0;
  std::int64_t digits = 0;
  bool only_numbers = true;
  bool has_heading = false;  // a line of that width with no number stands right above them

  SplitSample(const std::vector<Line>& sample, char with);

  bool is_regular(const SampleRow& row) const { return row.numbers > 0 && row.size() == width; }
  int agreeing_lines() const { return regular_rows + (has_heading ? 1 : 0); }
};

SplitSample split_sample(const std::vector<Line>& sample);

}  // namespace everypair::detail
