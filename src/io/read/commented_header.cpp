// numpy.savetxt puts # before the header, whose separator is whatever its user typed.
#include "everypair/io/read/commented_header.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "everypair/io/read/split_sample.hpp"

namespace everypair::detail {
namespace {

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

bool names_every_column(const std::vector<std::string>& words, int width) {
  return std::ssize(words) == width && std::ranges::all_of(words, may_name_a_column) &&
         std::set(words.begin(), words.end()).size() == words.size();
}

// Brackets mostly hold units.
SampleRow words_in_prose(const Line& line, std::size_t start, bool reads_brackets) {
  std::string text;
  int depth = 0;
  for (const char c : line.text.substr(start)) {
    depth += c == '(' || c == '[' ? 1 : 0;
    text += (depth > 0 && !reads_brackets) || std::string_view("\t;,|:()[]").find(c) != text.npos ? ' ' : c;
    depth -= c == ')' || c == ']' ? 1 : 0;
  }
  return split_row(line, text.substr(0, text.find_last_not_of(". ") + 1), kBlanks);
}

// Empty unless they have an axis and a name for each column, or x and y.
std::vector<std::string> names_in_prose(const Line& line, std::size_t start, int width) {
  const std::size_t colon = line.text.find_first_of(":=");
  for (SampleRow words : {words_in_prose(line, colon == std::string::npos ? start : colon + 1, false),
                          words_in_prose(line, start, false), words_in_prose(line, start, true)}) {
    const bool names_an_axis = words.has("x") || words.has("y") || words.has("z");
    if (names_an_axis && names_every_column(words.cells, width)) return words.cells;
    if (!words.has("x") || !words.has("y")) continue;
    std::erase_if(words.cells, [](const std::string& word) {
      return !may_name_a_column(word) || equal_in_any_case(word, "columns");
    });
    return words.cells;
  }
  return {};
}

}  // namespace

bool is_identifier(const std::string& text) {
  return !text.empty() && !is_digit(text.front()) &&
         std::all_of(text.begin(), text.end(), [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
}

CommentedHeader find_commented_header(const std::vector<Line>& sample, std::int64_t first_row, int width,
                                      const std::string& column) {
  CommentedHeader in_prose;
  for (auto line = sample.rbegin(); line != sample.rend(); ++line) {
    if (line->number > first_row || !is_comment(line->text)) continue;
    const std::size_t start = line->text.find_first_not_of("# \t");
    if (start == std::string::npos) continue;
    for (const char separator : kSeparators) {
      SampleRow row = split_row(*line, std::string_view(line->text).substr(start), separator);
      row.cells.resize(row.filled);
      if (row.filled == 1 && !is_identifier(line->text.substr(start))) continue;
      const bool has_it = !column.empty() && row.filled == width && row.has(column);
      if (has_it || names_every_column(row.cells, width)) return {row.cells, line->number};
    }
    if (std::ssize(in_prose.names) == width) continue;
    if (auto names = names_in_prose(*line, start, width); !names.empty())
      in_prose = {std::move(names), line->number, true};
  }
  return in_prose;
}

}  // namespace everypair::detail
