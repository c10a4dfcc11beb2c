// Shows where a formula went wrong, and what may have been meant.
#include <algorithm>
#include <cctype>
#include <numeric>

#include "everypair/core/fail.hpp"
#include "everypair/formula/formula.hpp"

namespace everypair::detail {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

std::size_t characters_in(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

// Insertions, deletions, changes and swaps of neighbours, in any letter case.
std::size_t edits_between(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t m, std::size_t n) {
    return std::tolower(static_cast<unsigned char>(a[m - 1])) == std::tolower(static_cast<unsigned char>(b[n - 1]));
  };
  std::vector<std::size_t> current(b.size() + 1);
  std::iota(current.begin(), current.end(), 0);
  std::vector<std::size_t> last = current;
  for (std::size_t m = 1; m <= a.size(); ++m) {
    const std::vector<std::size_t> before_last = last;
    last = current;
    current[0] = m;
    for (std::size_t n = 1; n <= b.size(); ++n) {
      current[n] = std::min({last[n] + 1, current[n - 1] + 1, last[n - 1] + (same(m, n) ? 0 : 1)});
      if (m > 1 && n > 1 && same(m, n - 1) && same(m - 1, n)) current[n] = std::min(current[n], before_last[n - 2] + 1);
    }
  }
  return current.back();
}

}  // namespace

void FormulaText::refuse_at(std::size_t offset, const std::string& cause) const {
  constexpr std::size_t kReach = 50;
  const std::string_view before = std::string_view(text).substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t line_end = std::min(text.find('\n', offset), text.size());
  std::size_t start = offset - std::min(offset - line_start, kReach);
  std::size_t end = std::min(line_end, offset + kReach);
  while (start < offset && continues_character(text[start])) ++start;
  while (end < line_end && end > offset && continues_character(text[end])) --end;

  const std::string lead = start > line_start ? "..." : "";
  std::string shown = lead + text.substr(start, end - start) + (end < line_end ? "..." : "");
  std::ranges::replace_if(
      shown, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, ' ');
  refuse("{}, line {}, character {}: {}\n  {}\n  {}^", origin, std::ranges::count(before, '\n') + 1,
         characters_in(before.substr(line_start)) + 1, cause, shown,
         std::string(lead.size() + characters_in(before.substr(start)), ' '));
}

std::string suggestion(std::string_view name, const std::vector<std::string>& known) {
  constexpr std::size_t kLongestCompared = 64;
  const std::string* nearest = nullptr;
  std::size_t fewest = name.size() / 2 + 2;
  for (const std::string& candidate : known) {
    if (std::max(candidate.size(), name.size()) > kLongestCompared || candidate == name) continue;
    if (const std::size_t edits = edits_between(name, candidate); edits < fewest) {
      fewest = edits;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? "" : fmt::format("; did you mean {}?", *nearest);
}

}  // namespace everypair::detail
