// Cuts a short text into lines and words.
#include "everypair/io/read/first_lines.hpp"

#include <algorithm>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/number_text.hpp"

namespace everypair::detail {

std::vector<Line> first_lines(std::string_view head) {
  constexpr std::size_t kMostLines = 1000;
  // The reader would refuse UTF-16 and zero bytes, before their format has been named.
  if (head.starts_with('\xff') || head.starts_with('\xfe')) return {};
  head = head.substr(0, head.find('\0'));
  LineReader reader(ByteStream("", [&](char* to, std::size_t size) {
    const std::size_t count = head.copy(to, size);
    head.remove_prefix(count);
    return count;
  }));
  std::vector<Line> lines;
  for (std::string_view line; lines.size() < kMostLines && reader.next(line);) {
    lines.push_back({std::string(line), reader.number()});
  }
  return lines;
}

std::vector<std::string_view> split_words(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (std::size_t end = 0, start = 0; (start = text.find_first_not_of(separators, end)) != text.npos;) {
    end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

std::optional<std::int64_t> parse_count(std::string_view text) {
  std::int64_t count = 0;
  text = trim(text);
  if (text.starts_with('-') || !parse_exactly(text, count)) return std::nullopt;
  return count;
}

}  // namespace everypair::detail
