// Rows, quoted cells of several lines, and the decimal mark of a whole file.
#include "everypair/io/read/text_rows.hpp"

#include <algorithm>
#include <array>

#include "everypair/io/input_limits.hpp"

namespace everypair::detail {

namespace {

bool names_a_total(std::string_view cell) {
  static constexpr std::array<std::string_view, 6> kWords{"total", "totals", "grand total", "sum", "mean", "average"};
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return std::any_of(kWords.begin(), kWords.end(),
                     [&](std::string_view word) { return equal_in_any_case(cell, word); });
}

}  // namespace

TextRows::TextRows(LineReader& lines, TextLayout layout, Warn warn)
    : lines_(lines), layout_(std::move(layout)), warn_(std::move(warn)), plain_(layout_.width) {
  lines_.skip_to(layout_.first_line);
  comma_is_decimal_ = layout_.separator == ';' || layout_.decimal_comma_line != 0;
  // Beside decimal commas in any column, a point may group thousands.
  if (layout_.separator == ';') first_comma_.number = layout_.decimal_comma_line;
}

// Most rows are nothing but short numbers, which one pass both cuts and parses.
bool TextRows::split_plain(std::string_view line) {
  const char separator = layout_.separator;
  const char mark = mark_;
  if (mark == separator) return false;
  const char* at = line.data();
  const char* const end = at + line.size();
  for (PlainCell& cell : plain_) {
    if (&cell != plain_.data() && (at == end || *at++ != separator)) return false;
    while (at != end && *at == ' ') ++at;
    const char* const start = at;
    double value = 0;
    if (!take_short_decimal(at, end, mark, value)) return false;
    cell = {{start, static_cast<std::size_t>(at - start)}, value};
  }
  return at == end;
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

// Nothing tells a row whose id starts with # from one that was commented out.
void TextRows::check_comment(std::string_view line) {
  line = trim(line);
  if (!layout_.starts_with_text || layout_.width < 2 || line.size() < 2 || is_blank(line[1])) return;
  cells_.split(line, layout_.separator, layout_.width + 1);
  if (cells_.size() != layout_.width || std::none_of(cells_.begin(), cells_.end(), starts_like_number)) return;
  lines_.refuse_line("{} may be an id or the start of a comment; quote an id, or put a space after #",
                     shown(cells_[0]));
}

bool TextRows::next() {
  std::string_view line;
  while (lines_.next(line)) {
    is_plain_ = empty_line_ == 0 && split_plain(line);
    if (is_plain_) {
      total_line_ = 0;
      ++rows_;
      return true;
    }
    if ((line.front() == '#' || is_blank(line.front())) && is_comment(line)) {
      check_comment(line);
      continue;
    }
    split(line);
    const int filled = cells_.filled();
    if (filled == 0 && (cells_.size() != 1 || layout_.width != 1)) {
      if (empty_line_ == 0 && rows_ > 0) empty_line_ = lines_.number();
      continue;
    }
    if (filled > layout_.width || cells_.size() < layout_.width) {
      lines_.refuse_line("{}, but line {} has {}", counted(cells_.size(), "cell"), layout_.width_line, layout_.width);
    }
    if (empty_line_ != 0 && !std::exchange(warned_of_empty_, true)) {
      warn_(
          fmt::format("{}, line {}: a row of empty cells is left out and gets no number", lines_.name(), empty_line_));
    }
    empty_line_ = 0;
    total_line_ = layout_.starts_with_text && names_a_total(cells_[0]) ? lines_.number() : 0;
    ++rows_;
    return true;
  }
  if (total_line_ != 0) {
    warn_(fmt::format("{}, line {}: the last row looks like a total, but is read as any other", lines_.name(),
                      total_line_));
  }
  check_decimal_marks();
  return false;
}

bool TextRows::number(int cell, double& value) {
  const std::string_view text = (*this)[cell];
  if (!parse_exactly(text, value)) {
    const std::optional<double> respelled = parse_number(text);
    if (!respelled) return false;
    value = *respelled;
    if (text.find(',') != text.npos) {
      if (layout_.width == 1 && layout_.separator == kBlanks) {
        lines_.refuse_line("{} may be two cells or have a decimal comma; write it with a point", shown(text));
      }
      if (first_comma_.text.empty()) first_comma_ = {std::string(text), lines_.number()};
      comma_is_decimal_ = comma_is_decimal_ || !may_group_thousands(text);
      if (comma_is_decimal_) mark_ = ',';
      return true;
    }
  }
  if (first_point_.number == 0 && std::find(text.begin(), text.end(), '.') != text.end()) {
    first_point_ = {std::string(text), lines_.number()};
    mark_ = '.';
  }
  return true;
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
                     "the comma in {} may be a decimal mark or a thousands separator; write "
                     "decimal points, and no thousands separators",
                     shown(first_comma_.text));
  }
}

}  // namespace everypair::detail
