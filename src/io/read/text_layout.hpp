// Tells from the first lines of a table how its cells are separated, and where its header and rows begin.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "everypair/io/read/line_reader.hpp"

namespace everypair::detail {

struct TextLayout {
  char separator = ',';
  int width = 0;                    // cells a row; 0 where the text has only comments
  std::int64_t width_line = 0;      // a line of that width
  std::int64_t first_line = 1;      // no row stands before it
  std::vector<std::string> header;  // a name a cell; empty where there is none
  bool has_row_names = false;       // the first cells are pandas's index or R's row names
  bool starts_with_text = false;    // the first column does not hold numbers

  // The first line with a comma that can only be a decimal mark, or 0.
  std::int64_t decimal_comma_line = 0;
};

// Refuses what can be read in two ways.
TextLayout find_layout(const std::vector<Line>& sample, const LineReader& lines, const Warn& warn);

// Whether any line, cut at any separator, has a cell of this name.
bool has_cell(const std::vector<Line>& sample, const std::string& name);

// For a table that need hold no numbers: its header is the first line with a cell of this name.
TextLayout find_layout_by_name(const std::vector<Line>& sample, const LineReader& lines, const std::string& name);

}  // namespace everypair::detail
