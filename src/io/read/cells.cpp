// Cells as RFC 4180 has them, with any separator.
#include "everypair/io/read/cells.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "everypair/core/fail.hpp"
#include "everypair/io/read/character_words.hpp"
#include "everypair/io/read/number_text.hpp"

namespace everypair::detail {

namespace {

const char* find_blank(const char* at, const char* end) {
  for (; end - at >= 8; at += 8) {
    const std::uint64_t word = eight_characters(at);
    const std::uint64_t up_to_space = (word - kEachByte * (' ' + 1)) & ~word & kEachByte * 0x80;
    if (up_to_space == 0) continue;
    at += std::countr_zero(up_to_space) / 8;
    break;
  }
  while (at != end && !is_blank(*at)) ++at;
  return at;
}

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = to_lower(c);
  return lower;
}

}  // namespace

bool equal_in_any_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](char x, char y) { return to_lower(x) == to_lower(y); });
}

bool is_comment(std::string_view line) {
  static constexpr std::array<std::string_view, 7> kErrors{"#N/A",  "#DIV/0!", "#VALUE!", "#NUM!",
                                                           "#REF!", "#NAME?",  "#NULL!"};
  line = trim(line);
  return line.starts_with('#') &&
         std::none_of(kErrors.begin(), kErrors.end(), [&](std::string_view error) { return line.starts_with(error); });
}

std::string shown(std::string_view text) {
  constexpr std::size_t kMostBytes = 40;
  std::size_t size = std::min(text.size(), kMostBytes);
  while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80) --size;  // a whole UTF-8 character
  std::string result = "'";
  for (const unsigned char c : text.substr(0, size)) {
    const bool is_printable = c >= ' ' && c != 0x7f && (c < 0x80 || text.size() > 1);
    result += is_printable ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  }
  return result + (size < text.size() ? "...'" : "'");
}

std::string shown(std::span<const std::string> names) {
  constexpr std::size_t kMostNames = 12;
  std::string result;
  for (const std::string& name : names.first(std::min(names.size(), kMostNames))) {
    result += (result.empty() ? "" : ", ") + shown(name);
  }
  return names.size() > kMostNames ? result + ", ..." : result;
}

int column_number(std::string_view name) {
  int number = 0;
  return name.starts_with('#') && parse_exactly(name.substr(1), number) ? std::max(number, 0) : 0;
}

ColumnIndex::ColumnIndex(std::span<const std::string> names) : count_(static_cast<int>(names.size())) {
  for (int column = 0; column < count_; ++column) {
    exact_[names[column]].push_back(column);
    in_lower_case_[in_lower_case(names[column])].push_back(column);
  }
}

int ColumnIndex::find(std::string_view name, const std::string& file) const {
  auto found = exact_.find(std::string(name));
  if (found == exact_.end()) {
    found = in_lower_case_.find(in_lower_case(name));
    if (found == in_lower_case_.end()) return column_number(name) <= count_ ? column_number(name) - 1 : -1;
  }
  const std::vector<int>& columns = found->second;
  if (columns.size() == 1) return columns.front();
  refuse("{}: the name {} fits two columns, {} and {}; rename one", file, shown(name), columns[0] + 1, columns[1] + 1);
}

int find_column(std::span<const std::string> names, std::string_view name, const std::string& file) {
  return ColumnIndex(names).find(name, file);
}

int require_column(std::span<const std::string> names, std::string_view name, const std::string& file) {
  const int column = find_column(names, name, file);
  if (column < 0) refuse("{}: there is no column {}; the columns are {}", file, shown(name), shown(names));
  return column;
}

int Cells::filled() const {
  int count = size();
  while (count > 0 && cells_[count - 1].empty()) --count;
  return count;
}

// Leaves `at` after the closing quote; false where there is none.
bool Cells::take_quoted(const char*& at, const char* end, char separator) {
  const auto ends_cell = [&](const char* p) { return p == end || *p == separator || is_blank(*p); };
  const std::size_t start = unquoted_.size();
  for (++at; at != end; ++at) {
    const bool quote_follows = at + 1 != end && at[1] == '"';
    if (*at == '"' && !quote_follows) {
      cells_.emplace_back(unquoted_.data() + start, unquoted_.size() - start);
      ++at;
      return true;
    }
    // R's write.table escapes a quote with a backslash.
    const bool is_escape = *at == '\\' && quote_follows && separator == kBlanks && !ends_cell(at + 2);
    if (*at == '"' || is_escape) ++at;
    unquoted_.push_back(*at);
  }
  return false;
}

Cells::Fault Cells::split(std::string_view line, char separator, std::int64_t most) {
  cells_.clear();
  unquoted_.clear();
  unquoted_.reserve(line.size());  // so that cells within it never move
  const char* at = line.data();
  const char* const end = at + line.size();
  const bool by_blanks = separator == kBlanks;
  const auto skip_padding = [&] {
    while (at != end && is_blank(*at) && (by_blanks || *at != separator)) ++at;
  };
  while (true) {
    skip_padding();
    if (by_blanks && (at == end || (*at == '#' && (at + 1 == end || is_blank(at[1]))))) return Fault::none;
    if (size() == most) return Fault::too_many;
    if (at != end && *at == '"') {
      if (!take_quoted(at, end, separator)) return Fault::open_quote;
      if (!by_blanks) skip_padding();
      if (at != end && !(by_blanks ? is_blank(*at) : *at == separator)) return Fault::text_after_quote;
    } else {
      const char* const start = at;
      if (by_blanks) {
        at = find_blank(at, end);
      } else if (at != end) {
        const void* found = std::memchr(at, separator, end - at);
        at = found == nullptr ? end : static_cast<const char*>(found);
      }
      const char* stop = at;
      while (stop != start && is_blank(stop[-1])) --stop;
      cells_.emplace_back(start, stop - start);
    }
    if (at == end) return Fault::none;
    ++at;
  }
}

}  // namespace everypair::detail
