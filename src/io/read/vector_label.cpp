// Searches a line for the gap between its vector and its label.
#include "everypair/io/read/vector_label.hpp"

#include <algorithm>
#include <bit>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/character_words.hpp"
#include "everypair/io/read/vector_text.hpp"

namespace everypair::detail {
namespace {

// The first separator outside quotes, from the front or from the back; else npos.
template <class Test>
std::size_t find_gap(std::string_view line, bool from_back, Test is_gap) {
  const auto distance = [&](auto first, auto end) -> std::size_t {
    if (*first != '"') return std::find_if(first, end, is_gap) - first;
    bool is_quoted = false;
    return std::find_if(first, end,
                        [&](char c) {
                          is_quoted = is_quoted != (c == '"');
                          return !is_quoted && is_gap(c);
                        }) -
           first;
  };
  const std::size_t steps = from_back ? distance(line.rbegin(), line.rend()) : distance(line.begin(), line.end());
  if (steps == line.size()) return line.npos;
  return from_back ? line.size() - 1 - steps : steps;
}

// The same for any of the separators. Hashes are long words, so it goes sixteen characters at a time.
std::size_t find_word_gap(std::string_view line, bool from_back) {
  const auto is_gap = [](char c) { return is_separator(c); };
  if (line.size() < 16 || (from_back ? line.back() : line.front()) == '"') return find_gap(line, from_back, is_gap);
  const std::size_t last = line.size() - 16;
  for (std::size_t step = 0;; step = std::min(step + 16, last)) {
    const std::size_t at = from_back ? last - step : step;
    const SixteenBytes text = sixteen_characters(&line[at]);
    const auto gaps = std::bit_cast<TwoWords>((text == ' ') | (text == '\t') | (text == ',') | (text == ';'));
    if ((gaps[0] | gaps[1]) != 0) return from_back ? at + 15 - zeros_at_back(gaps) : at + zeros_in_front(gaps);
    if (step == last) return line.npos;
  }
}

}  // namespace

[[gnu::flatten]] Cut::Parts Cut::operator()(std::string_view line) const {
  line = trim(line);
  const bool ends_in_free_text = label == Label::after && separator == kOneWord;
  while (!ends_in_free_text && !line.empty() && is_separator(line.back())) line.remove_suffix(1);
  if (label == Label::none || line.empty()) return {line, {}};
  const bool from_back = (label == Label::after) == (separator != kOneWord);
  const std::size_t gap = separator == kOneWord ? find_word_gap(line, from_back)
                                                : find_gap(line, from_back, [&](char c) { return c == separator; });
  if (gap == line.npos) return {separator == kOneWord ? line : std::string_view(), {}};
  std::string_view front = trim(line.substr(0, gap));
  std::string_view back = trim(line.substr(gap + 1));
  if (is_blank(line[gap])) {  // it only pads a comma or semicolon
    if (!front.empty() && is_separator(front.back())) front = trim(front.substr(0, front.size() - 1));
    if (!back.empty() && is_separator(back.front())) back = trim(back.substr(1));
  }
  while (back.ends_with(line[gap])) back.remove_suffix(1);
  return label == Label::after ? Parts{front, back} : Parts{back, front};
}

bool is_empty_row(std::string_view line) {
  return std::all_of(line.begin(), line.end(), [](char c) { return is_separator(c) || c == '"'; });
}

}  // namespace everypair::detail
