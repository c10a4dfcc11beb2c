// A header has names where rows have numbers. A line is left out as a title only above a header, so a bad first row is
// never lost.
#include "everypair/io/read/text_layout.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/split_sample.hpp"

namespace everypair::detail {
namespace {

bool is_identifier(const std::string& text) {
  return !text.empty() && !is_digit(text.front()) &&
         std::all_of(text.begin(), text.end(), [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
}

// Of a word in a comment, which may just as well be prose.
bool may_name_a_column(const std::string& word) {
  static constexpr std::array<std::string_view, 14> kProse{"the",  "this", "is",        "and",     "of",
                                                           "by",   "for",  "from",      "with",    "comment",
                                                           "data", "file", "generated", "exported"};
  return !word.empty() && (is_letter(word.front()) || word.front() == '_' || (word.front() & 0x80) != 0) &&
         word.find_first_of(":=,;") == std::string::npos && !word.ends_with('.') &&
         std::none_of(kProse.begin(), kProse.end(),
                      [&](std::string_view prose) { return equal_in_any_case(word, prose); });
}

bool is_capitalised_word(const std::string& text) {
  return text.size() > 1 && text[0] != to_lower(text[0]) && is_letter(text[1]) && text[1] == to_lower(text[1]);
}

// Whether the cells from `first` on are 0, 1, 2 and so on, as pandas calls columns that have no names.
bool counts_columns(const SampleRow& row, int first) {
  for (int cell = first; cell < row.size(); ++cell) {
    if (row.cells[cell] != std::to_string(cell - first)) return false;
  }
  return row.size() > first;
}

class LayoutFinder {
 public:
  LayoutFinder(const std::vector<Line>& sample, const LineReader& lines, const Warn& warn)
      : sample_(sample), lines_(lines), warn_(warn), reading_(split_sample(sample)), rows_(reading_.rows) {}

  TextLayout find() {
    layout_.separator = reading_.separator;
    if (rows_.empty()) {
      for (const Line& line : sample_) {
        if (!is_comment(line.text) && line.text.find('"') != std::string::npos) {
          lines_.refuse_at(line.number, "there is nothing but an empty or unclosed quote");
        }
      }
      return layout_;
    }
    if (reading_.width == 0) {
      const SampleRow& first = rows_.front();
      layout_.width = first.filled;
      layout_.width_line = first.line->number;
      if (!std::all_of(first.cells.begin(), first.cells.end(), is_missing)) take_header(0);
      return layout_;
    }
    find_numeric_columns();
    find_header();
    if (layout_.header.empty()) find_commented_header();
    if (layout_.header.empty()) check_counting_row();
    layout_.starts_with_text = !numeric_.front();
    find_decimal_comma();
    return layout_;
  }

 private:
  void find_numeric_columns() {
    std::vector<int> balance(reading_.width);
    std::vector<bool> has_number(reading_.width);
    for (const SampleRow& row : rows_) {
      if (!reading_.is_regular(row)) continue;
      if (layout_.width_line == 0) layout_.width_line = row.line->number;
      layout_.width = std::max(layout_.width, row.filled);
      for (int cell = 0; cell < row.size(); ++cell) {
        balance[cell] += row.is_number[cell] ? 1 : is_missing(row.cells[cell]) ? 0 : -1;
        if (row.is_number[cell]) has_number[cell] = true;
      }
    }
    for (int cell = 0; cell < reading_.width; ++cell) numeric_.push_back(has_number[cell] && balance[cell] >= 0);
    if (std::find(numeric_.begin(), numeric_.end(), true) == numeric_.end()) numeric_ = has_number;
  }

  // Of the cells over numeric columns, from column `first` on: how many are names, and how many start like numbers.
  std::pair<int, int> names_and_numbers(const SampleRow& row, int first = 0) const {
    std::pair<int, int> counts;
    for (int cell = 0; cell < std::min(row.size(), reading_.width - first); ++cell) {
      const std::string& text = row.cells[cell];
      if (!numeric_[cell + first] || is_missing(text)) continue;
      ++(row.is_number[cell] || starts_like_number(text) || text.starts_with('#') ? counts.second : counts.first);
    }
    return counts;
  }

  bool is_header(const SampleRow& row) const {
    if (row.filled > reading_.width || row.size() < layout_.width) return false;
    const auto [names, numbers] = names_and_numbers(row);
    const bool index_follows = !numeric_.front() || rows_.back().cells.front().find('.') == std::string::npos;
    return names > numbers || (row.cells.front().empty() && counts_columns(row, 1) && index_follows);
  }

  // R's write.table leaves the column of row names out of the header.
  bool heads_row_names(std::size_t place) const {
    const SampleRow& header = rows_[place];
    if (header.filled != layout_.width - 1 || header.size() != header.filled || header.numbers > 0) return false;
    if (place + 1 == rows_.size() || names_and_numbers(header, 1).second > 0) return false;
    const SampleRow& first = rows_[place + 1];
    if (trim(first.line->text).starts_with('"') && trim(header.line->text).starts_with('"')) return true;
    // Between commas, a decimal comma is the likelier cause of one cell more.
    return layout_.separator != ',' && (!numeric_.front() || (counts_rows(place + 1) && rows_.size() > place + 2));
  }

  // Whether the first cells count up from 0 or 1.
  bool counts_rows(std::size_t first) const {
    const std::size_t start = rows_[first].cells.front() == "0" ? 0 : 1;
    for (std::size_t row = first; row < rows_.size(); ++row) {
      if (rows_[row].cells.front() != std::to_string(start + row - first)) return false;
    }
    return true;
  }

  void take_header(std::size_t place) {
    const SampleRow& row = rows_[place];
    layout_.width = std::max(layout_.width, row.filled);
    layout_.width_line = row.line->number;
    layout_.first_line = row.line->number + 1;
    layout_.header = row.cells;
    layout_.header.resize(layout_.width);
    layout_.has_row_names = layout_.width > 1 && (row.cells.front().empty() || row.cells.front() == "Unnamed: 0");
  }

  void find_header() {
    const auto is_data = [&](const SampleRow& row) {
      return reading_.is_regular(row) && names_and_numbers(row).first == 0 && !is_header(row);
    };
    const std::size_t data = std::find_if(rows_.begin(), rows_.end() - 1, is_data) - rows_.begin();
    for (std::size_t place = data; place-- > 0;) {
      if (!is_header(rows_[place])) continue;
      check_header(place);
      take_header(place);
      if (counts_columns(rows_[place], 1)) layout_.header.clear();
      return;
    }
    if (data > 0 && heads_row_names(data - 1)) {
      take_header(data - 1);
      std::rotate(layout_.header.begin(), layout_.header.end() - 1, layout_.header.end());
      layout_.width_line = rows_[data].line->number;
      layout_.has_row_names = true;
      if (!counts_rows(data)) {
        warn_(fmt::format("{}, line {}: the header is one name short, so the first column is taken as row names",
                          lines_.name(), rows_[data - 1].line->number));
      }
      return;
    }
    const SampleRow& first = rows_.front();
    if (data > 0 && !first.fits(layout_.width) && first.numbers == 0) {
      const bool may_be_decimal = layout_.separator == ',' && first.size() < layout_.width;
      lines_.refuse_at(first.line->number,
                       "{} above the {} of line {}. A header names every column; a title needs a "
                       "header below it or # before it{}",
                       counted(first.filled, "cell"), layout_.width, layout_.width_line,
                       may_be_decimal ? "; decimal commas need semicolons between cells" : "");
    }
  }

  // Another line that could be the header makes this one a line of units, or a bad first row.
  void check_header(std::size_t place) const {
    const SampleRow& row = rows_[place];
    if (names_and_numbers(row).second > 0 && !counts_columns(row, 1)) {
      warn_(fmt::format("{}, line {}: taken as the header, though it holds numbers", lines_.name(), row.line->number));
    }
    for (const SampleRow& above : std::span(rows_).first(place)) {
      if (!is_header(above) || above.filled < row.filled) continue;
      const bool reads_as_title = layout_.separator == kBlanks && is_capitalised_word(above.cells.front()) &&
                                  !is_capitalised_word(row.cells.front());
      if (!reads_as_title && std::all_of(above.cells.begin(), above.cells.begin() + above.filled, is_identifier)) {
        lines_.refuse_at(row.line->number,
                         "{} is no row of numbers, and line {} could be the header already; put # "
                         "before a title or a line of units",
                         shown(row.line->text), above.line->number);
      }
      warn_(fmt::format("{}, line {}: taken as a title above the header", lines_.name(), above.line->number));
    }
  }

  // numpy.savetxt puts # before the header, whose separator is whatever its user typed.
  void find_commented_header() {
    for (auto line = sample_.rbegin(); line != sample_.rend(); ++line) {
      if (line->number > rows_.front().line->number || !is_comment(line->text)) continue;
      const std::size_t start = line->text.find_first_not_of("# \t");
      if (start == std::string::npos) continue;
      for (const char separator : kSeparators) {
        SampleRow row = split_row(*line, std::string_view(line->text).substr(start), separator);
        if (row.filled != layout_.width || (row.filled == 1 && !is_identifier(line->text.substr(start)))) continue;
        row.cells.resize(row.filled);
        if (!std::all_of(row.cells.begin(), row.cells.end(), may_name_a_column)) continue;
        if (std::set(row.cells.begin(), row.cells.end()).size() != row.cells.size()) continue;
        layout_.header = row.cells;
        return;
      }
    }
  }

  void check_counting_row() const {
    const SampleRow& first = rows_.front();
    const auto has_whole_number = [](const SampleRow& row) {
      return std::any_of(row.cells.begin(), row.cells.end(),
                         [](const std::string& cell) { return cell.find_first_of(".,eE") == std::string::npos; });
    };
    if (rows_.size() < 5 || !counts_columns(first, 0)) return;
    if (std::any_of(rows_.begin() + 1, rows_.end(), has_whole_number)) return;
    if (first.size() > 1) {
      lines_.refuse_at(first.line->number,
                       "{} may be a row, or pandas's header for columns with no names; write a "
                       "row as 0.0, 1.0 and so on, or remove the header",
                       shown(first.line->text));
    }
    warn_(fmt::format("{}, line {}: 0 is taken as a row, though pandas heads a column with no name that way",
                      lines_.name(), first.line->number));
  }

  void find_decimal_comma() {
    for (const SampleRow& row : rows_) {
      if (row.line->number < layout_.first_line || !reading_.is_regular(row)) continue;
      for (int cell = 0; cell < row.size(); ++cell) {
        const std::string& text = row.cells[cell];
        if (!numeric_[cell] || !row.is_number[cell] || text.find(',') == std::string::npos) continue;
        if (layout_.separator != ';' && may_group_thousands(text)) continue;
        layout_.decimal_comma_line = row.line->number;
        return;
      }
    }
  }

  const std::vector<Line>& sample_;
  const LineReader& lines_;
  const Warn& warn_;
  const SplitSample reading_;
  const std::vector<SampleRow>& rows_;
  std::vector<bool> numeric_;
  TextLayout layout_;
};

}  // namespace

TextLayout find_layout(const std::vector<Line>& sample, const LineReader& lines, const Warn& warn) {
  TextLayout layout = LayoutFinder(sample, lines, warn).find();
  if (layout.width > kMaxInputColumns) {
    lines.refuse_at(layout.width_line, "there are more columns than the limit of {}", kMaxInputColumns);
  }
  return layout;
}

bool has_cell(const std::vector<Line>& sample, const std::string& name) {
  Cells cells;
  for (const Line& line : sample) {
    const std::size_t start = std::min(line.text.find_first_not_of("# \t"), line.text.size());
    for (const char separator : kSeparators) {
      cells.split(std::string_view(line.text).substr(start), separator, kMaxInputColumns);
      if (std::ranges::any_of(cells, [&](std::string_view cell) { return equal_in_any_case(cell, name); })) return true;
    }
  }
  return false;
}

TextLayout find_layout_by_name(const std::vector<Line>& sample, const LineReader& lines, const std::string& name) {
  const auto is_it = [&](const std::string& cell) { return equal_in_any_case(cell, name); };
  const auto first = std::find_if(sample.begin(), sample.end(), [](const Line& l) { return !is_comment(l.text); });
  if (first == sample.end()) return {};
  TextLayout best;
  std::int64_t most_rows = -1;
  // The header is the line below which most rows fit, since a title or a comment may use the word too.
  for (auto line = sample.begin(); line != sample.end(); ++line) {
    const std::size_t start = is_comment(line->text) ? line->text.find_first_not_of("# \t") : 0;
    if (start == std::string::npos || (start > 0 && line + 1 != first)) continue;
    for (const char separator : kSeparators) {
      SampleRow row = split_row(*line, std::string_view(line->text).substr(start), separator);
      if (std::none_of(row.cells.begin(), row.cells.end(), is_it)) continue;
      if (row.size() == 1 && separator != ',') continue;
      Cells cells;
      // R's write.table leaves the column of row names out of the header.
      if (line->text.starts_with('"') && line + 1 != sample.end() && line[1].text.starts_with('"') &&
          cells.split(line[1].text, separator, kMaxInputColumns) == Cells::Fault::none && separator != ',' &&
          cells.filled() == row.filled + 1 && !row.cells.front().empty()) {
        row.cells.insert(row.cells.begin(), "");
        ++row.filled;
      }
      const std::int64_t rows = std::count_if(line + 1, sample.end(), [&](const Line& below) {
        cells.split(below.text, separator, kMaxInputColumns + 1);
        return cells.filled() <= row.filled && row.filled <= cells.size();
      });
      if (rows <= most_rows && (rows + 1 < most_rows || best.width_line >= first->number)) continue;
      most_rows = rows;
      row.cells.resize(row.filled);
      best = {separator, row.filled, line->number, line->number + 1, row.cells, row.cells.front().empty(), true};
    }
  }
  if (most_rows < 0) lines.refuse_at(first->number, "the header has no column {}: {}", shown(name), shown(first->text));
  return best;
}

}  // namespace everypair::detail
