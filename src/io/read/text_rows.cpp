// Rows, quoted cells of several lines, and the decimal mark of a whole file.
#include "everypair/io/read/text_rows.hpp"

#include <algorithm>

#include "everypair/io/input_limits.hpp"

namespace everypair::detail {

namespace {

// So many stay in the first-level cache.
constexpr int kBatchCells = 512;

}  // namespace

std::string doubt_of_comment(const LineReader& lines, std::string_view cell) {
  const std::string_view word = cell.substr(std::min(cell.find_first_not_of('#'), cell.size()));
  const bool is_word = word.empty() || ((is_letter(word[0]) || (word[0] & 0x80) != 0) && !starts_like_number(word));
  const bool is_in_capitals = std::ranges::none_of(word, [](char c) { return is_blank(c) || (c >= 'a' && c <= 'z'); });
  if (cell.size() < 2 || !is_word || !is_in_capitals) return {};
  return fmt::format(
      "{}, line {}: {} starts a comment, but may be a spreadsheet's error value; mend the cell, or start a comment "
      "with # and a space",
      lines.name(), lines.number(), shown(cell));
}

TextRows::TextRows(LineReader& lines, TextLayout layout, Warn warn)
    : lines_(lines),
      layout_(std::move(layout)),
      warn_(std::move(warn)),
      syntax_{layout_.width, layout_.separator, lines.line_end(), layout_.decimal_mark},
      batch_(layout_.width + kBatchCells) {
  lines_.skip_to(layout_.first_line);
  if (layout_.decimal_mark != 0) return;
  comma_is_decimal_ = layout_.separator == ';' || layout_.decimal_comma_line != 0;
  // Beside decimal commas in any column, a point may group thousands.
  if (layout_.separator == ';') first_comma_.number = layout_.decimal_comma_line;
}

// With as many of the lines that follow as are plain too.
bool TextRows::split_plain(std::string_view line) {
  if (empty_line_ != 0 || layout_.width == 0) return false;
  const std::span<ParsedCell> batch = batch_;
  std::string_view with_end(line.data(), line.size() + (line.data()[line.size()] == syntax_.line_end ? 1 : 2));
  if (take_plain_rows(with_end, syntax_, batch.first(layout_.width)) == 0) return false;
  std::string_view rest = lines_.following();
  rows_ahead_ = take_plain_rows(rest, syntax_, batch.subspan(layout_.width));
  lines_.drop(lines_.following().size() - rest.size());
  return true;
}

void TextRows::split(std::string_view line) {
  using Fault = Cells::Fault;
  const std::int64_t start = lines_.number();
  Fault fault = cells_.split(line, layout_.separator, kMaxInputColumns + 1);
  if (fault == Fault::open_quote) joined_ = line;
  while (fault == Fault::open_quote && lines_.next(line) && lines_.number() - start < kMaxCellLines &&
         std::ssize(joined_) + std::ssize(line) < kMaxLineBytes) {
    joined_.append("\n").append(line);
    fault = cells_.split(joined_, layout_.separator, kMaxInputColumns + 1);
  }
  if (fault == Fault::open_quote) lines_.refuse_at(start, "a quote is never closed");
  if (fault == Fault::text_after_quote) lines_.refuse_at(start, "a quoted cell does not end at its closing quote");
  if (fault == Fault::too_many) lines_.refuse_at(start, "more columns than the limit of {}", kMaxInputColumns);
}

// Nothing tells a row whose first cell starts with # from one that was commented out.
void TextRows::check_comment(std::string_view line) {
  line = trim(line);
  if (line.size() < 2 || is_blank(line[1])) return;
  cells_.split(line, layout_.separator, layout_.width + 1);
  if (cells_.filled() == 0 || cells_.filled() > layout_.width || cells_.size() < layout_.width) return;
  const bool has_number = std::ranges::any_of(cells_, starts_like_number);
  if (layout_.starts_with_text && cells_.size() == layout_.width && has_number) {
    lines_.refuse_line("{} may be an id or the start of a comment; quote an id, or put a space after #",
                       shown(cells_[0]));
  }
  const std::string doubt = doubt_of_comment(lines_, cells_[0]);
  if (doubt.empty()) return;
  // Words in a comment stand between blanks too, and above the rows it may be a header.
  const bool is_among_rows = row_ != nullptr || layout_.first_line > 1;
  const bool has_cells = layout_.separator != kBlanks && layout_.width > 1;
  const bool is_like_a_row = has_cells && (has_number || cells_[1].starts_with('#'));
  if (is_among_rows && is_like_a_row) refuse("{}", doubt);
  const bool may_be_a_row = is_among_rows && (has_cells || has_number || layout_.width == 1);
  if ((is_like_a_row || may_be_a_row) && !std::exchange(warned_of_comment_, true)) warn_(doubt);
}

// False where the line holds no row.
bool TextRows::split_any(std::string_view line) {
  if ((line.front() == '#' || is_blank(line.front())) && is_comment(line)) {
    check_comment(line);
    return false;
  }
  split(line);
  const int filled = cells_.filled();
  if (filled == 0 && (cells_.size() != 1 || layout_.width != 1)) {
    if (empty_line_ == 0 && row_ != nullptr) empty_line_ = lines_.number();
    return false;
  }
  if (filled > layout_.width || cells_.size() < layout_.width) {
    lines_.refuse_line("{}, but line {} has {}", counted(cells_.size(), "cell"), layout_.width_line, layout_.width);
  }
  if (empty_line_ != 0 && !std::exchange(warned_of_empty_, true)) {
    warn_(fmt::format("{}, line {}: a row of empty cells is left out and gets no number", lines_.name(), empty_line_));
  }
  empty_line_ = 0;
  for (int cell = 0; cell < layout_.width; ++cell)
    batch_[cell] = {cells_[cell].data(), cells_[cell].data() + cells_[cell].size()};
  return true;
}

bool TextRows::next_batch() {
  std::string_view line;
  while (lines_.next(line)) {
    if (!split_plain(line) && !split_any(line)) continue;
    row_ = batch_.data();
    const bool is_total = layout_.starts_with_text && names_a_total(row_[rows_ahead_ * layout_.width].text());
    total_line_ = is_total ? lines_.number() + rows_ahead_ : 0;
    return true;
  }
  finish();
  return false;
}

void TextRows::finish() const {
  if (total_line_ != 0) {
    warn_(fmt::format("{}, line {}: {}", lines_.name(), total_line_, kDoubtOfTotal));
  }
  check_decimal_marks();
  if (doubted_point_.number != 0) {
    warn_(
        fmt::format("{}, line {}: the point in {} is taken as a decimal mark, though it may group thousands; pass "
                    "--decimal point, or write no thousands separators",
                    lines_.name(), doubted_point_.number, shown(doubted_point_.text)));
  }
}

bool TextRows::number(int cell, double& value) {
  const std::string_view text = (*this)[cell];
  if (layout_.decimal_mark != 0) return number_with_given_mark(text, value);
  if (!parse_exactly(text, value)) {
    const std::optional<double> respelled = parse_number(text);
    if (!respelled) return false;
    value = *respelled;
    if (text.find(',') != text.npos) {
      if (layout_.width == 1 && layout_.separator == kBlanks) {
        lines_.refuse_line(
            "{} may be two cells or have a decimal comma; write it with a point, or pass --decimal comma", shown(text));
      }
      if (first_comma_.text.empty()) first_comma_ = {std::string(text), lines_.number()};
      comma_is_decimal_ = comma_is_decimal_ || !may_group_thousands(text);
      if (comma_is_decimal_) syntax_.known_mark = ',';
      return true;
    }
  }
  if (syntax_.known_mark != '.' && text.find('.') != text.npos) note_point(cell);
  return true;
}

bool TextRows::number_with_given_mark(std::string_view text, double& value) const {
  const std::optional<double> number = parse_number(text);
  if (!number) return false;
  value = *number;
  const bool is_point = layout_.decimal_mark == '.';
  if (text.find(is_point ? ',' : '.') == text.npos) return true;
  lines_.refuse_line("{} has a {}, but --decimal says {}; write no thousands separators", shown(text),
                     is_point ? "comma" : "point", is_point ? "point" : "comma");
}

// Semicolons come with languages that group by points. Elsewhere only 1.400 beside 900 is odd: no format writes both.
void TextRows::note_point(int cell) {
  constexpr int kMostDoubtedPoints = 1000;  // rows are slow to read until the mark is known
  const std::string_view text = (*this)[cell];
  if (first_point_.number == 0) first_point_ = {std::string(text), lines_.number()};
  if (layout_.has_decimal_point || layout_.separator == ',' || !may_group_thousands(text, '.')) {
    doubted_point_ = {};
    syntax_.known_mark = '.';
    return;
  }
  const bool is_odd = text.ends_with('0') && cell < std::ssize(layout_.has_integers) && layout_.has_integers[cell];
  if (doubted_point_.number == 0 && (layout_.separator == ';' || is_odd))
    doubted_point_ = {std::string(text), lines_.number()};
  if (++doubted_points_ >= kMostDoubtedPoints) syntax_.known_mark = '.';
}

void TextRows::check_decimal_marks() const {
  if (first_comma_.number == 0) return;
  if (first_point_.number != 0) {
    lines_.refuse_at(first_point_.number,
                     "{} has a point, but a number in line {} has a comma; write one decimal "
                     "mark throughout, and no thousands separators",
                     shown(first_point_.text), first_comma_.number);
  }
  if (!comma_is_decimal_) {
    lines_.refuse_at(first_comma_.number,
                     "the comma in {} may be a decimal mark or a thousands separator; pass "
                     "--decimal comma, or write decimal points and no thousands separators",
                     shown(first_comma_.text));
  }
}

}  // namespace everypair::detail
