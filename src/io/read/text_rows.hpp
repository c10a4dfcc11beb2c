// The rows of a table in text, each checked to have the cells of the others.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/line_reader.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/plain_rows.hpp"
#include "everypair/io/read/text_layout.hpp"

namespace everypair::detail {

// Of the first cell of the current line, which starts with #: what to say where it is shaped as a spreadsheet's error
// value in any language, or as a number that is too wide for its column. Else empty.
std::string doubt_of_comment(const LineReader& lines, std::string_view cell);

class TextRows {
 public:
  TextRows(LineReader& lines, TextLayout layout, Warn warn);

  const TextLayout& layout() const { return layout_; }

  // At the end it also refuses numbers whose decimal mark is in doubt.
  bool next() {
    if (rows_ahead_ == 0) return next_batch();
    skip(1);
    return true;
  }

  std::string_view operator[](int cell) const { return row_[cell].text(); }

  // False where the cell holds no number.
  bool number(int cell, double& value);

  // Whether numbers have shown that a comma is their decimal mark.
  bool has_decimal_commas() const { return syntax_.known_mark == ','; }

  // Rows are parsed in batches. These are the cells of this row, and then those of the `rows_ahead` that follow it.
  const ParsedCell* cells() const { return row_; }
  int rows_ahead() const { return rows_ahead_; }

  // From 1 to `rows_ahead`.
  void skip(int rows) {
    row_ += rows * layout_.width;
    rows_ahead_ -= rows;
    lines_.count_lines(rows);
  }

 private:
  bool next_batch();
  bool split_plain(std::string_view line);
  bool split_any(std::string_view line);
  void split(std::string_view line);
  bool number_with_given_mark(std::string_view text, double& value) const;
  void note_point(int cell);
  void check_comment(std::string_view line);
  void finish() const;
  void check_decimal_marks() const;

  LineReader& lines_;
  TextLayout layout_;
  Warn warn_;
  Cells cells_;
  RowSyntax syntax_;
  std::vector<ParsedCell> batch_;
  const ParsedCell* row_ = nullptr;
  int rows_ahead_ = 0;
  std::string joined_;
  std::int64_t empty_line_ = 0;  // the first since the last row
  bool warned_of_empty_ = false;
  bool warned_of_comment_ = false;
  std::int64_t total_line_ = 0;  // of the last row, where it is called a total
  Line first_point_;
  Line first_comma_;
  Line doubted_point_;  // one that may group thousands, until any shows that points do not
  int doubted_points_ = 0;
  bool comma_is_decimal_ = false;
};

}  // namespace everypair::detail
