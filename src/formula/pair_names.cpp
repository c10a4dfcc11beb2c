// Gives each free name of a pair formula its meaning.
#include "everypair/formula/pair_names.hpp"

#include <algorithm>

namespace everypair::detail {
namespace {

Meaning meaning_of(PairNames& names, const std::string& name, const SameColumn& same, bool dot_is_set) {
  if (name == "r") return {Op::sqrt};
  if (name == "r2") return {Op::r2};
  if (name.size() > 2 && (name.ends_with("_i") || name.ends_with("_j"))) {
    return {name.back() == 'i' ? Op::input_i : Op::input_j, input_named(names, name.substr(0, name.size() - 2), same)};
  }
  for (int axis = 0; name.size() > 1 && name[0] == 'd' && axis < names.dimensions; ++axis) {
    if (same(names.inputs[axis], name.substr(1))) return {Op::displacement, axis};
  }
  if (name == "dot" && !dot_is_set) return {Meaning::kDot, names.dimensions};
  names.parameters.push_back(name);
  return {Op::parameter, first_named_parameter(names.dimensions) + static_cast<int>(names.parameters.size()) - 1};
}

}  // namespace

bool PairNames::uses_geometry() const {
  return std::ranges::any_of(meanings, [](Meaning meaning) {
    return meaning.op == Op::sqrt || meaning.op == Op::r2 || meaning.op == Op::displacement;
  });
}

bool PairNames::uses_position() const {
  return uses_geometry() || std::ranges::count(meanings, Meaning::kDot, &Meaning::op) > 0;
}

PairNames sort_pair_names(const Formula& formula, const std::vector<std::string>& position, const SameColumn& same,
                          bool dot_is_set) {
  PairNames names{.inputs = position, .dimensions = static_cast<int>(position.size())};
  for (const FreeName& name : formula.names) names.meanings.push_back(meaning_of(names, name.text, same, dot_is_set));
  return names;
}

int input_named(PairNames& names, const std::string& name, const SameColumn& same) {
  const auto found = std::ranges::find_if(names.inputs, [&](const std::string& input) { return same(input, name); });
  const auto index = static_cast<int>(found - names.inputs.begin());
  if (found == names.inputs.end()) names.inputs.push_back(name);
  return index;
}

}  // namespace everypair::detail
