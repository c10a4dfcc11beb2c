// Replaces the phrases that need it, and then the remaining flags by rule.
#include "everypair/core/wording.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "everypair/core/text.hpp"

namespace everypair::detail {
namespace {

constexpr std::pair<std::string_view, std::string_view> kLibraryPhrases[] = {
    {"--pair", "the formula"},
    {"--formula", "the formula"},
    {"--score", "the score"},
    {"--grid", "the grid"},
    {"--count", "`count_within`"},
    {"pass --precision double", "compute in double"},
    {"--precision double", "double precision"},
    {"pass --", "set --"},
    {"--position a,b,... or --position all", "--position"},
    {"--position a,b,...", "--position"},
    {"=NUMBER", ""},
    {" in the header or with --columns", ""},
    {"only --id and --skip-same take", "only --skip-same takes"},
    {"run the same command as `everypair compile ...`", "first make the same call"},
};

// The length of the flag that starts there, or 0.
std::size_t flag_length(std::string_view line, std::size_t at) {
  const std::string_view rest = line.substr(at);
  const bool starts_word = at == 0 || line[at - 1] == ' ' || line[at - 1] == '(';
  if (!starts_word || rest.size() < 3 || !rest.starts_with("--") || !is_letter(rest[2])) return 0;
  if (rest.starts_with("--constraint")) return 0;  // Slurm's
  return std::ranges::find_if(rest, [](char c) { return !is_letter(c) && c != '-'; }) - rest.begin();
}

}  // namespace

std::string in_library_words(const std::string& message) {
  const std::size_t end = std::min(message.find('\n'), message.size());
  std::string line = message.substr(0, end);
  for (const auto& [phrase, replacement] : kLibraryPhrases) {
    for (std::size_t at = 0; (at = line.find(phrase, at)) != line.npos; ++at) {
      const bool is_whole = !phrase.starts_with("--") || flag_length(line, at) == flag_length(phrase, 0);
      if (is_whole) line.replace(at, phrase.size(), replacement);
    }
  }
  for (std::size_t at = 0; at < line.size(); ++at) {
    const std::size_t length = flag_length(line, at);
    if (length == 0) continue;
    std::string field = line.substr(at + 2, length - 2);
    std::ranges::replace(field, '-', '_');
    line.replace(at, length, '`' + field + '`');
  }
  return line + message.substr(end);
}

}  // namespace everypair::detail
