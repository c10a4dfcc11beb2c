// Refuses names that are unused or used twice.
#include "everypair/api/names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "everypair/core/fail.hpp"

namespace everypair::detail {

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

Settings::Settings(std::map<std::string, double> values) : values_(std::move(values)) {
  for (const auto& [name, value] : values_) {
    if (std::isnan(value)) refuse("--set {} needs a number, not NaN", name);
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
