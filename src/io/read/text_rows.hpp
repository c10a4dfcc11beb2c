// The rows of a table in text, each checked to have the cells of the others.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/line_reader.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/text_layout.hpp"

namespace everypair::detail {

class TextRows {
 public:
  TextRows(LineReader& lines, TextLayout layout, Warn warn);

  const TextLayout& layout() const { return layout_; }

  // At the end it also refuses numbers whose decimal mark is in doubt.
  bool next();

  std::string_view operator[](int cell) const { return is_plain_ ? plain_[cell].text : cells_[cell]; }

  // False where the cell holds no number.
  bool number(int cell, double& value);

  // Quicker, but false for all but the commonest numbers.
  bool short_number(int cell, double& value) const {
    if (is_plain_) {
      value = plain_[cell].value;
      return true;
    }
    const char* at = cells_[cell].data();
    const char* const end = at + cells_[cell].size();
    return cells_[cell].size() <= 17 && take_short_decimal(at, end, mark_, value) && at == end;
  }

 private:
  struct PlainCell {
    std::string_view text;
    double value = 0;
  };

  bool split_plain(std::string_view line);
  void split(std::string_view line);
  void check_comment(std::string_view line);
  void check_decimal_marks() const;

  LineReader& lines_;
  TextLayout layout_;
  Warn warn_;
  Cells cells_;
  std::vector<PlainCell> plain_;
  bool is_plain_ = false;  // the row is in `plain_`, and not in `cells_`
  std::string joined_;
  std::int64_t rows_ = 0;
  std::int64_t empty_line_ = 0;  // the first since the last row
  bool warned_of_empty_ = false;
  std::int64_t total_line_ = 0;  // of the last row, where it is called a total
  Line first_point_;
  Line first_comma_;
  bool comma_is_decimal_ = false;
  char mark_ = '\n';  // a decimal mark that tells nothing new; at first none
};

}  // namespace everypair::detail
