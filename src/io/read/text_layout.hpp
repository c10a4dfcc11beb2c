// Tells from the first lines of a text, whether of numbers or of bit vectors, how its rows are cut and what heads them.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "everypair/io/bit_file.hpp"
#include "everypair/io/read/commented_header.hpp"
#include "everypair/io/read/line_reader.hpp"
#include "everypair/io/read/vector_label.hpp"

namespace everypair::detail {

struct TextLayout {
  char separator = ',';
  int width = 0;                    // cells a row; 0 where the text has only comments
  std::int64_t width_line = 0;      // a line of that width
  std::int64_t first_line = 1;      // no row stands before it
  std::vector<std::string> header;  // a name a cell; empty where there is none
  bool has_row_names = false;       // the first cells are pandas's index or R's row names
  bool starts_with_text = false;    // the first column does not hold numbers
  CommentedHeader names_in_doubt;   // a comment that may name the columns in place of a header

  char decimal_mark = 0;  // --decimal

  // The first line with a comma that can only be a decimal mark, or 0; and whether there is such a point.
  std::int64_t decimal_comma_line = 0;
  bool has_decimal_point = false;
  std::vector<bool> has_integers;  // of each column; other than 0

  // Of vectors that stand in no chosen column. Their lines are not cut into cells, since a label may hold any
  // separator.
  BitFormat format = BitFormat::bits;
  Cut cut;
};

struct VectorHints {
  std::optional<BitFormat> format;     // --format
  std::optional<BitFormat> if_unsure;  // between hex and decimal
  std::int64_t number_width = 0;       // for VectorParser
  std::string column;                  // the name or number of any that was chosen
};

// For a message: --header for the input, but --query-header for the queries.
inline std::string option_for(const TextOptions& options, const char* name) {
  return std::string(options.is_of_queries ? "--query-" : "--") + name;
}

// Of a table of numbers, unless there are `vectors`. Refuses what can be read in two ways.
TextLayout find_layout(const std::vector<Line>& sample, const LineReader& lines, const TextOptions& options,
                       const Warn& warn, const std::optional<VectorHints>& vectors = std::nullopt);

}  // namespace everypair::detail
