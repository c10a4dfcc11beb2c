// Cuts a short text into lines and words.
#include "everypair/io/read/first_lines.hpp"

#include <algorithm>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/number_text.hpp"

namespace everypair::detail {

std::vector<Line> first_lines(std::string_view head) {
  constexpr std::size_t kMostLines = 1000;
  if (head.starts_with("\xef\xbb\xbf")) head.remove_prefix(3);
  const char line_end = head.find('\n') == head.npos ? '\r' : '\n';
  std::vector<Line> lines;
  for (std::int64_t number = 1; !head.empty() && lines.size() < kMostLines; ++number) {
    std::string_view line = head.substr(0, head.find(line_end));
    head.remove_prefix(std::min(line.size() + 1, head.size()));
    while (line.ends_with('\r')) line.remove_suffix(1);
    if (!trim(line).empty()) lines.push_back({std::string(line), number});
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
