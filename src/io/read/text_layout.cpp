// Finds the rows, of numbers or of vectors, and then reads the lines above them. A header has names where rows have
// values. Above numbers, a line is left out as a title only above a header, so a bad first row is never lost.
#include "everypair/io/read/text_layout.hpp"

#include <algorithm>
#include <array>

#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/split_sample.hpp"
#include "everypair/io/read/vector_format.hpp"
#include "everypair/io/read/vector_text.hpp"

namespace everypair::detail {
namespace {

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

// Such as uuid or file_name.
bool names_labels(std::string_view name) {
  return std::ranges::any_of(std::array<std::string_view, 4>{"id", "name", "key", "label"}, [&](std::string_view end) {
    return name.size() >= end.size() && equal_in_any_case(name.substr(name.size() - end.size()), end);
  });
}

// pandas and R give the index no name.
bool heads_an_index(std::string_view line, std::string_view below) {
  const char start = line[line.starts_with("\"\"") && line.size() > 2 ? 2 : 0];
  const std::string_view rest = line.substr(1);
  const bool is_row =
      VectorParser().parse(BitFormat::bits, rest) && rest != "0,1" && (rest != "0" || below.size() <= 3);
  return start != kBlanks && is_separator(start) && !is_row && !is_separator(below.front());
}

class LayoutFinder {
 public:
  LayoutFinder(const std::vector<Line>& sample, const LineReader& lines, const TextOptions& options, const Warn& warn)
      : sample_(sample), lines_(lines), options_(options), warn_(warn) {}

  TextLayout find(const std::optional<VectorHints>& vectors) {
    layout_.decimal_mark = options_.decimal_mark;
    if (vectors) column_ = vectors->column;
    if (vectors && column_.empty()) {
      find_labelled_vectors(*vectors);
    } else {
      reading_ = split_sample(sample_, column_);
      if (reading_.separator == options_.decimal_mark && !options_.is_of_queries) take_commas_as_decimal();
      find_table();
      if (layout_.width > kMaxInputColumns) {
        lines_.refuse_at(layout_.width_line, "there are more columns than the limit of {}", kMaxInputColumns);
      }
    }
    return std::move(layout_);
  }

 private:
  bool is_told(bool has_header) const { return options_.has_header == has_header; }

  void doubt_header(const Line& line, std::string_view doubt, std::string_view answers) const {
    if (options_.has_header) return;
    warn_(fmt::format("{}, line {}: {} pass {} {}", lines_.name(), line.number, doubt, option_for(options_, "header"),
                      answers));
  }

  // Unless a comma stands where no number has it.
  void take_commas_as_decimal() {
    SplitSample blanks(sample_, kBlanks, false);
    const auto is_cut = [](const SampleRow& row) {
      return row.numbers == 0 && row.line->text.find(',') != std::string::npos;
    };
    if (std::ranges::none_of(blanks.rows, is_cut)) reading_ = std::move(blanks);
  }

  void find_table() {
    layout_.separator = reading_.separator;
    if (rows_.empty()) {
      for (const Line& line : sample_) {
        if (is_comment(line.text) || line.text.find('"') == std::string::npos) continue;
        lines_.refuse_at(line.number, "there is nothing but an empty or unclosed quote");
      }
      return;
    }
    find_numeric_columns();
    if (!column_.empty() && column_number(column_) == 0) return find_named_header();
    if (reading_.width == 0) {
      if (!std::ranges::all_of(rows_.front().cells, is_missing) && !is_told(false)) take_header(0);
      return;
    }
    if (!is_told(false)) {
      find_header();
      if (layout_.header.empty()) take_commented_header();
      if (layout_.header.empty() && layout_.first_line == 1) settle_first_row();
    }
    layout_.starts_with_text = !numeric_.front();
    find_decimal_marks();
  }

  void find_labelled_vectors(const VectorHints& hints) {
    std::vector<Line> lines = sample_;
    std::erase_if(lines, [](const Line& line) { return is_comment(line.text) || is_empty_row(line.text); });
    if (lines.empty()) return;
    const bool may_have_header = split_alone(lines.front()) && !is_told(false);
    if (may_have_header) take_commented_header();
    const bool may_be_header = may_have_header && lines.size() > 1;
    const bool has_index = may_be_header && heads_an_index(lines[0].text, lines[1].text);
    const bool counts = may_be_header && counts_columns(rows_.front(), 0) &&
                        (layout_.width >= 4 || (lines[0].text == "0" && is_told(true)));
    if (has_index || counts || (may_be_header && is_told(true) && layout_.header.empty())) {
      take_header(0);
      lines.erase(lines.begin());
    }
    if (has_index) {
      layout_.cut = {Cut::Label::before, reading_.separator};
      for (Line& line : lines) line.text = std::string(layout_.cut(line.text).vector);
      layout_.format = find_cell_format(lines, hints, lines_);
    } else {
      const VectorRows found = find_vector_rows(lines, hints, lines_);
      layout_.format = found.format;
      layout_.cut = found.cut;
      if (found.headings > 0 && !is_told(false) && split_alone(lines[found.headings - 1])) take_header(0);
      if (found.second_hash.number != 0) doubt_second_hash(found.second_hash);
    }
    layout_.has_row_names = has_index;
  }

  // Makes a line the only row, cut at the first separator that it holds. False where it has no cell.
  bool split_alone(const Line& line) {
    const std::size_t separator = std::min(kSeparators.find_first_of(line.text), kSeparators.size() - 1);
    reading_ = SplitSample({line}, kSeparators[separator], false);
    layout_.width = rows_.empty() ? 0 : rows_.front().filled;
    return !rows_.empty();
  }

  // An id may be hex too, where the header calls it one.
  void doubt_second_hash(const Line& hash) const {
    const Line& line = *std::ranges::find(sample_, hash.number, &Line::number);
    const std::vector<std::string> cells = split_row(line, line.text, reading_.separator).cells;
    const std::size_t column = std::ranges::find(cells, hash.text) - cells.begin();
    if (column < layout_.header.size() && names_labels(layout_.header[column])) return;
    const std::string doubt = fmt::format(
        "{}, line {}: {} is taken for a label, but may be the vector; choose its column with --column, by name or as "
        "'#2'",
        lines_.name(), hash.number, shown(hash.text));
    if (layout_.first_line > 1) refuse("{}", doubt);
    warn_(doubt);
  }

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
    if (reading_.width > 0) return;
    layout_.width = rows_.front().filled;
    layout_.width_line = rows_.front().line->number;
  }

  // Of the cells over numeric columns, from column `first` on: how many are names, and how many start like numbers.
  std::pair<int, int> names_and_numbers(const SampleRow& row, int first = 0) const {
    std::pair<int, int> counts;
    for (int cell = 0; cell < std::min(row.size(), reading_.width - first); ++cell) {
      const std::string& text = row.cells[cell];
      // Fortran writes stars for a number that does not fit.
      if (!numeric_[cell + first] || is_missing(text) || text.find_first_not_of("*?") == text.npos) continue;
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

  // False where the row is no such header.
  bool take_header_of_row_names(std::size_t place) {
    if (!heads_row_names(place)) return false;
    take_header(place);
    std::rotate(layout_.header.begin(), layout_.header.end() - 1, layout_.header.end());
    layout_.width_line = rows_[place + 1].line->number;
    layout_.has_row_names = true;
    if (!counts_rows(place + 1) && column_.empty()) {
      doubt_header(*rows_[place].line,
                   "the header is one name short, so the first column is taken as row names; if it is,", "yes");
    }
    return true;
  }

  void find_named_header() {
    const auto has_it = [&](const SampleRow& row) { return row.has(column_); };
    auto row =
        std::ranges::find_if(rows_, [&](const SampleRow& one) { return has_it(one) && one.fits(reading_.width); });
    if (row == rows_.end()) row = std::ranges::find_if(rows_, has_it);
    if (row == rows_.end()) {
      take_commented_header();
    } else if (reading_.width == 0 || !take_header_of_row_names(row - rows_.begin())) {
      layout_.width = 0;
      take_header(row - rows_.begin());
    }
    if (!layout_.header.empty()) return;
    const Line& first = *rows_.front().line;
    lines_.refuse_at(first.number, "the header has no column {}: {}", shown(column_), shown(first.text));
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
    if (data > 0 && take_header_of_row_names(data - 1)) return;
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
      doubt_header(*row.line, "taken as the header, though it holds numbers;", "yes or no");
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
      doubt_header(*above.line, "taken as a title above the header; if it is,", "yes");
    }
  }

  void take_commented_header() {
    CommentedHeader found = find_commented_header(sample_, rows_.front().line->number, layout_.width, column_);
    if (!found.is_in_prose || (is_told(true) && std::ssize(found.names) == layout_.width)) {
      layout_.header = std::move(found.names);
    } else if (!options_.has_header) {
      layout_.names_in_doubt = std::move(found);
    }
  }

  // 0, 1, 2 may be pandas's header, and is in doubt where it counts to 3 or stands above a column of fractions.
  void settle_first_row() {
    const SampleRow& first = rows_.front();
    const bool counts = counts_columns(first, 0);
    if (is_told(true)) {
      take_header(0);
      if (counts) layout_.header.clear();
      return;
    }
    if (rows_.size() < 2 || !counts) return;
    int fractions = 0;
    for (int cell = 0; cell < first.size(); ++cell) {
      fractions += std::all_of(rows_.begin() + 1, rows_.end(), [&](const SampleRow& row) {
        return cell < row.size() && row.cells[cell].find_first_of(".,eE") != std::string::npos;
      });
    }
    const bool is_long = rows_.size() >= 5;
    if ((fractions == 0 && first.size() < 4) || (first.size() == 1 && !is_long)) return;
    if (fractions == first.size() && first.size() > 1 && is_long) {
      lines_.refuse_at(first.line->number,
                       "{} may be a row, or pandas's header for columns with no names; pass {} yes or no",
                       shown(first.line->text), option_for(options_, "header"));
    }
    doubt_header(*first.line,
                 shown(first.line->text) + " is taken as a row, though pandas heads columns with no names that way;",
                 "yes or no");
  }

  void find_decimal_marks() {
    layout_.has_integers.resize(reading_.width);
    for (const SampleRow& row : rows_) {
      if (row.line->number < layout_.first_line || !reading_.is_regular(row)) continue;
      for (int cell = 0; cell < row.size(); ++cell) {
        const std::string& text = row.cells[cell];
        if (!numeric_[cell] || !row.is_number[cell]) continue;
        const std::size_t mark = text.find_first_of(",.");
        if (mark == text.npos) {
          if (text.find_first_of("123456789") != text.npos) layout_.has_integers[cell] = true;
        } else if (text[mark] == '.') {
          layout_.has_decimal_point = layout_.has_decimal_point || !may_group_thousands(text, '.');
        } else if (layout_.decimal_comma_line == 0 && (layout_.separator == ';' || !may_group_thousands(text))) {
          layout_.decimal_comma_line = row.line->number;
        }
      }
    }
  }

  const std::vector<Line>& sample_;
  const LineReader& lines_;
  const TextOptions& options_;
  const Warn& warn_;
  std::string column_;  // that was chosen in a table of vectors
  SplitSample reading_;
  const std::vector<SampleRow>& rows_ = reading_.rows;
  std::vector<bool> numeric_;
  TextLayout layout_;
};

}  // namespace

TextLayout find_layout(const std::vector<Line>& sample, const LineReader& lines, const TextOptions& options,
                       const Warn& warn, const std::optional<VectorHints>& vectors) {
  return LayoutFinder(sample, lines, options, warn).find(vectors);
}

}  // namespace everypair::detail
