// What binding a pair formula and a formula of one row have in common: given values, and checks of names.
#pragma once
#include <map>
#include <set>
#include <string>

#include "everypair/formula/formula.hpp"

namespace everypair::detail {

// Gradients are of a single output.
void require_single_output(const Formula& formula, const std::string& option);

// Refuses a result in which two columns would have one name.
void require_distinct(std::vector<std::string> fields);

// A request's `set`, of which the formula must use every value.
class Settings {
 public:
  explicit Settings(std::map<std::string, double> values);

  bool has(const std::string& name) const { return values_.contains(name); }
  bool is_used(const std::string& name) const { return used_.contains(name); }
  std::vector<std::string> names() const;

  // Marks the value as used.
  double take(const std::string& name);

  // `known` holds the names that could have been set.
  void refuse_unused(const std::vector<std::string>& known) const;

 private:
  std::map<std::string, double> values_;
  std::set<std::string> used_;
};

// "the columns are a, b, c", cut short where they are many.
std::string column_list(const std::vector<std::string>& columns);

}  // namespace everypair::detail
