// A weight is bound as a sum's formula is, and runs as typed.
#include "everypair/api/pair_weight.hpp"

#include <algorithm>

#include "everypair/api/names.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {

SharedSettings share_settings(const Call& call, const std::map<std::string, double>& settings,
                              const std::string& distance, const std::string& weight) {
  const auto names = [](const PairFunction& function, const std::string& name) {
    return std::ranges::any_of(function.formula.names, [&](const FreeName& free) {
      return free.text == name || free.text == name + "_i" || free.text == name + "_j";
    });
  };
  const PairFunction of_distance = parse_pair_function(call, distance, "--distance");
  const PairFunction of_weight = parse_pair_function(call, weight, "--weight");
  SharedSettings shared;
  for (const auto& setting : settings) {
    if (names(of_distance, setting.first)) shared.of_distance.insert(setting);
    if (names(of_weight, setting.first) || !names(of_distance, setting.first)) shared.of_weight.insert(setting);
  }
  return shared;
}

// Whoever reads the points warns of a doubtful position.
WeightBinding::WeightBinding(const Call& call, SumRequest request, const SumInput& input, bool on_sky)
    : call_(call), request_(std::move(request)), function_(parse_pair_function(call, request_.formula, "--weight")) {
  call_.warn = [](const std::string& /*warning*/) {};
  call_.lists_pairs = true;
  request_.options.allow_nonfinite = true;  // the job refuses the pairs that fall in a bin

  std::vector<std::string> fields = function_.formula.output_names;
  fields.insert(fields.end(), {"distance", "similarity", "count"});
  require_distinct(fields);

  // A formula's position may have fewer columns than a search's.
  const auto may_be_geometry = [](const FreeName& name) {
    return name.text == "r" || name.text == "r2" || name.text.starts_with('d');
  };
  if (std::ranges::none_of(function_.formula.names, may_be_geometry)) request_.position.clear();
  Call quiet = call_;
  quiet.note = call_.warn;
  binding_ = bind_pair(quiet, request_, function_, input.table, input.queries, false);
  if (on_sky && binding_.names.uses_position()) {
    refuse(
        "--weight: with --sky a formula has no r, r2, dot or differences such as dx; it may read any column, as dec_i");
  }
}

std::vector<int> WeightBinding::columns(bool of_queries) const {
  std::vector<int> columns;
  for (const InputSource& source : of_queries ? binding_.sources_i : binding_.sources_j) {
    if (source.column >= 0) columns.push_back(source.column);
  }
  return columns;
}

std::vector<std::string> WeightBinding::names_read() const {
  std::vector<std::string> names;
  for (const auto& [op, index] : binding_.names.meanings) {
    if (op == Op::input_i || op == Op::input_j) names.push_back(binding_.names.inputs[index]);
  }
  return names;
}

std::shared_ptr<const PairWeight> WeightBinding::bind(SumInput& input) const {
  input.as_typed = true;
  if (!binding_.names.uses_geometry()) input.cell = nullptr;
  const std::shared_ptr<const SumProblem> problem = bind_sum(call_, request_, function_, input);
  return problem ? std::make_shared<PairWeight>(weight_of(*problem)) : nullptr;
}

}  // namespace everypair::detail
