// For the layout detector: the first lines of a text, cut into cells by the separator that suits them best.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/line_reader.hpp"

namespace everypair::detail {

// A tie goes to the earlier.
inline constexpr std::string_view kSeparators = "\t;,| ";
static_assert(kSeparators.back() == kBlanks);

struct SampleRow {
  const Line* line = nullptr;
  std::vector<std::string> cells;
  std::vector<bool> is_number;  // or a bit vector, where those are looked for
  int filled = 0;
  int numbers = 0;
  std::int64_t digits = 0;  // within the numbers

  int size() const { return static_cast<int>(cells.size()); }
  bool fits(int width) const { return filled <= width && width <= size(); }
  bool has(std::string_view name) const;
};

// `text` is the line, or the end of it.
SampleRow split_row(const Line& line, std::string_view text, char separator, bool of_vectors = false);

// Lines that a quoted cell spans, as one.
std::vector<Line> join_quoted_lines(const std::vector<Line>& sample, char separator);

// Whether any line, comments included, has a column of this name, or several that reach this number.
bool has_column(const std::vector<Line>& sample, const std::string& name, std::string_view separators = kSeparators);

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

  SplitSample() = default;
  SplitSample(const std::vector<Line>& sample, char with, bool of_vectors);

  bool is_regular(const SampleRow& row) const { return row.numbers > 0 && row.size() == width; }
  int agreeing_lines() const { return regular_rows + (has_heading ? 1 : 0); }
};

// `column` is empty for a table of numbers; else it is the name or number of a column in a table of vectors.
SplitSample split_sample(const std::vector<Line>& sample, const std::string& column);

}  // namespace everypair::detail
