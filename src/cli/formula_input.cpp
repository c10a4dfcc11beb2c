// Reads a formula and its settings.
#include "everypair/cli/formula_input.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "everypair/core/fail.hpp"
#include "everypair/io/read/rounding.hpp"

namespace everypair::detail {

Formula read_formula(Run& run, const std::string& option) {
  const std::string& typed = run.arguments().required(option);
  for (const std::string& setting : run.arguments().all("--set")) {
    if (loses_digits(std::string_view(setting).substr(setting.find('=') + 1), Type::f64)) {
      run.warn(fmt::format("--set {} is rounded, as integers past 2^53 are", setting));
    }
  }
  if (!typed.starts_with('@')) return parse_formula({typed, option});

  const std::string path = typed.substr(1);
  const State read = run.ranks().from_root([&] {
    std::ifstream file(path, std::ios::binary);
    std::string content(kLongestFormula + 1, '\0');
    file.read(content.data(), std::ssize(content));
    if (!file.is_open() || file.bad()) refuse("{}: cannot read the formula: {}", path, std::strerror(errno));
    content.resize(file.gcount());
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    if (content.starts_with(kByteOrderMark) && file.eof()) content.erase(0, kByteOrderMark.size());
    return State{{"text", Array::text(content)}};
  });
  return parse_formula({text(read, "text"), path});
}

Arithmetic arithmetic_of(const Arguments& arguments) {
  return {.single = arguments.choice("--precision", {"double", "single"}) == 1,
          .fast = arguments.choice("--math", {"accurate", "fast"}) == 1};
}

void require_single_output(const Formula& formula, const std::string& option) {
  if (formula.outputs.size() == 1) return;
  refuse("{} needs a formula with a single output, and this one has {}", option, formula.outputs.size());
}

void require_distinct(std::vector<std::string> fields) {
  std::ranges::sort(fields);
  if (const auto twice = std::ranges::adjacent_find(fields); twice != fields.end()) {
    refuse("the result would have two columns named {}", *twice);
  }
}

Settings::Settings(const Arguments& arguments) {
  for (const std::string& setting : arguments.all("--set")) {
    const std::size_t sign = setting.find('=');
    if (sign == 0 || sign == std::string::npos) refuse("--set needs NAME=NUMBER, not '{}'", setting);
    const std::string name = setting.substr(0, sign);
    const double value = parse_number(setting.substr(sign + 1), "--set " + name);
    if (!values_.emplace(name, value).second) refuse("--set {} is given twice", name);
  }
}

std::vector<std::string> Settings::names() const {
  std::vector<std::string> all;
  all.reserve(values_.size());
  for (const auto& setting : values_) all.push_back(setting.first);
  return all;
}

double Settings::take(const std::string& name) {
  used_.insert(name);
  return values_.at(name);
}

void Settings::refuse_unused(const std::vector<std::string>& known) const {
  for (const std::string& name : names()) {
    if (is_used(name)) continue;
    refuse("--set {0}: {0} is unused, for the formula has no such parameter{1}", name, suggestion(name, known));
  }
}

std::string column_list(const std::vector<std::string>& columns) {
  constexpr std::size_t kShown = 12;
  const std::span shown(columns.data(), std::min(columns.size(), kShown));
  return fmt::format("the columns are {:.40}{}", fmt::join(shown, ", "), columns.size() > kShown ? ", ..." : "");
}

}  // namespace everypair::detail
