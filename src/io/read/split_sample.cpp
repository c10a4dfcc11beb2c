// Numbers are the evidence: the right separator lays the most of them bare.
#include "everypair/io/read/split_sample.hpp"

#include <algorithm>
#include <map>

#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/vector_text.hpp"

namespace everypair::detail {
namespace {

// Blanks also pad other separators and stand within labels, so they win only where those leave numbers unread.
bool blanks_read_better(const SplitSample& blanks, const SplitSample& other) {
  if (blanks.width < 2 || blanks.digits < other.digits) return false;
  const bool more_lines_agree = blanks.agreeing_lines() > other.agreeing_lines();
  if (other.separator == '\t') return more_lines_agree && blanks.only_numbers;
  if (blanks.digits == other.digits || (other.has_heading && !blanks.has_heading)) return false;
  return more_lines_agree || blanks.only_numbers;
}

// Short hex that starts with a letter is more often a name.
bool is_vector(const std::string& cell, VectorParser& parser) {
  if (cell.size() > 1 && parser.parse(BitFormat::bits, cell)) return true;
  return (cell.size() >= 8 || is_digit(cell[0]) || hex_digits(cell) != cell) && parser.parse(BitFormat::hex, cell);
}

}  // namespace

bool SampleRow::has(std::string_view name) const {
  return std::ranges::any_of(cells, [&](const std::string& cell) { return equal_in_any_case(cell, name); });
}

SampleRow split_row(const Line& line, std::string_view text, char separator, bool of_vectors) {
  VectorParser parser;
  Cells cells;
  cells.split(text, separator, kMaxInputColumns + 1);
  SampleRow row{&line, {cells.begin(), cells.end()}, {}, cells.filled()};
  for (const std::string& cell : row.cells) {
    row.is_number.push_back(!is_missing(cell) && (parse_number(cell) || (of_vectors && is_vector(cell, parser))));
    if (!row.is_number.back()) continue;
    ++row.numbers;
    row.digits += of_vectors ? std::ssize(cell) : std::ranges::count_if(cell, is_digit);
  }
  return row;
}

std::vector<Line> join_quoted_lines(const std::vector<Line>& sample, char separator) {
  std::vector<Line> joined;
  Cells cells;
  bool is_open = false;
  for (const Line& line : sample) {
    if (is_open) {
      joined.back().text.append("\n").append(line.text);
    } else {
      joined.push_back(line);
    }
    const std::string& text = joined.back().text;
    is_open = !is_comment(text) && text.find('"') != std::string::npos &&
              cells.split(text, separator, kMaxInputColumns) == Cells::Fault::open_quote;
  }
  if (!is_open) return joined;
  // The sample ends within a cell, or the quote is a stray one, which the reading of the rows will name.
  const std::int64_t start = joined.back().number;
  joined.pop_back();
  std::copy_if(sample.begin(), sample.end(), std::back_inserter(joined),
               [&](const Line& line) { return line.number >= start; });
  return joined;
}

bool has_column(const std::vector<Line>& sample, const std::string& name, std::string_view separators) {
  const int number = column_number(name);
  Cells cells;
  for (const Line& line : sample) {
    const std::size_t start = std::min(line.text.find_first_not_of("# \t"), line.text.size());
    for (const char separator : separators) {
      const Cells::Fault fault = cells.split(std::string_view(line.text).substr(start), separator, kMaxInputColumns);
      // A quoted first name is a cell under any separator.
      if (fault == Cells::Fault::text_after_quote && cells.size() == 1) continue;
      if (number > 0 && cells.filled() >= std::max(number, 2) && !is_comment(line.text)) return true;
      if (std::ranges::any_of(cells, [&](std::string_view cell) { return equal_in_any_case(cell, name); })) return true;
    }
  }
  return false;
}

SplitSample::SplitSample(const std::vector<Line>& sample, char with, bool of_vectors)
    : separator(with), lines(join_quoted_lines(sample, with)) {
  std::map<int, int> counts;
  for (const Line& line : lines) {
    if (is_comment(line.text)) continue;
    SampleRow row = split_row(line, line.text, separator, of_vectors);
    if (row.filled == 0) continue;
    if (row.numbers > 0 && ++counts[row.size()] > regular_rows) {
      width = row.size();
      regular_rows = counts[width];
    }
    rows.push_back(std::move(row));
  }
  const SampleRow* previous = nullptr;
  bool started = false;
  for (const SampleRow& row : rows) {
    if (is_regular(row)) {
      if (!started) has_heading = previous != nullptr && previous->numbers == 0 && previous->fits(width);
      started = true;
      digits += row.digits;
      only_numbers = only_numbers && row.numbers == width;
    }
    previous = &row;
  }
}

SplitSample split_sample(const std::vector<Line>& sample, const std::string& column) {
  std::vector<SplitSample> readings;
  readings.reserve(kSeparators.size());
  const bool is_named = !column.empty() && column_number(column) == 0;
  for (const char separator : kSeparators) {
    const auto holds_it = [&](const Line& line) { return line.text.find(separator) != std::string::npos; };
    if (is_named ? has_column(sample, column, {&separator, 1})
                 : separator == kBlanks || std::ranges::any_of(sample, holds_it)) {
      readings.emplace_back(sample, separator, !column.empty());
    }
  }
  if (readings.empty()) return {sample, kBlanks, true};
  if (is_named) {  // a title or a comment may use the word too
    return std::move(*std::ranges::max_element(readings, {}, [&](const SplitSample& reading) {
      const auto heads = [&](const SampleRow& row) { return row.has(column) && row.fits(reading.width); };
      return std::pair(reading.regular_rows, std::ranges::any_of(reading.rows, heads));
    }));
  }
  SplitSample& blanks = readings.back();
  SplitSample* best = nullptr;
  for (SplitSample& reading : std::span(readings).first(readings.size() - 1)) {
    // A header of several cells over rows of one is a fault, and no single column.
    const bool cuts_only_header = blanks.width < 2 && !reading.has_heading && reading.rows.size() > 1 &&
                                  reading.rows[0].filled > 1 && reading.rows[1].numbers > 0;
    if (reading.width < 2 && !cuts_only_header) continue;
    if (!best || std::pair(reading.has_heading, reading.digits) > std::pair(best->has_heading, best->digits)) {
      best = &reading;
    }
  }
  if (best != nullptr) return std::move(blanks_read_better(blanks, *best) ? blanks : *best);
  for (SplitSample& reading : readings) {
    if (blanks.width == 0 && !reading.rows.empty() && reading.rows.front().size() > 1) return std::move(reading);
  }
  return std::move(blanks);
}

}  // namespace everypair::detail
