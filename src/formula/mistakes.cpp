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

// What other languages call our functions.
constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"arccos", "acos"}, {"arcsin", "asin"},     {"arctan", "atan"},    {"arctan2", "atan2"}, {"ceiling", "ceil"},
    {"fabs", "abs"},    {"gammaln", "lgamma"},  {"heaviside", "step"}, {"if", "where"},      {"ifelse", "where"},
    {"ln", "log"},      {"loggamma", "lgamma"}, {"maximum", "max"},    {"minimum", "min"},   {"modulo", "mod"},
    {"power", "pow"},   {"rint", "round"},      {"select", "where"},   {"sgn", "sign"},      {"signum", "sign"},
});

// Functions that we lack, whose names are an edit or two from one that computes something else.
constexpr auto kOtherFunctions = std::to_array<std::string_view>({
    "acosd", "acosh", "acot", "arcosh", "arsinh", "artanh", "asind",   "asinh", "atand",  "atan2d",   "atanh", "cis",
    "cosc",  "cosd",  "cot",  "coth",   "cov",    "csch",   "digamma", "erfcx", "erfi",   "exp2",     "exp10", "expi",
    "expm",  "expn",  "fmax", "fmin",   "fmod",   "gamma",  "igamma",  "isqrt", "log1m",  "logb",     "logm",  "logn",
    "mad",   "mix",   "mode", "modf",   "sind",   "sinhc",  "sqrtm",   "tand",  "tgamma", "trigamma",
});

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
  std::size_t fewest = std::max<std::size_t>(name.size() / 3, 1) + 1;
  for (const std::string& candidate : known) {
    if (std::max(candidate.size(), name.size()) > kLongestCompared || candidate == name) continue;
    const std::size_t edits = edits_between(name, candidate);
    if (edits < fewest && edits < std::max(candidate.size(), name.size())) {
      fewest = edits;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? "" : fmt::format("; did you mean {}?", *nearest);
}

std::string function_suggestion(std::string_view name) {
  const auto is_name = [&](std::string_view other) {
    return other.size() == name.size() && edits_between(name, other) == 0;
  };
  for (const auto& [synonym, ours] : kSynonyms) {
    if (is_name(synonym)) return fmt::format("; did you mean {}?", ours);
  }
  if (std::ranges::any_of(kOtherFunctions, is_name)) return "";
  std::vector<std::string> known;
  for (const MathFunction& function : formula_functions()) known.emplace_back(function.name);
  return suggestion(name, known);
}

}  // namespace everypair::detail
