// Cells as RFC 4180 has them, with any separator.
#include "everypair/io/read/cells.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "everypair/io/read/character_words.hpp"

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

}  // namespace

bool names_a_total(std::string_view cell) {
  static constexpr std::array<std::string_view, 6> kWords{"total", "totals", "grand total", "sum", "mean", "average"};
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return std::ranges::any_of(kWords, [&](std::string_view word) { return equal_in_any_case(cell, word); });
}

bool is_comment(std::string_view line) {
  static constexpr std::array<std::string_view, 7> kErrors{"#N/A",  "#DIV/0!", "#VALUE!", "#NUM!",
                                                           "#REF!", "#NAME?",  "#NULL!"};
  line = trim(line);
  return line.starts_with('#') &&
         std::none_of(kErrors.begin(), kErrors.end(), [&](std::string_view error) { return line.starts_with(error); });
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
