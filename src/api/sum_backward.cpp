// Weights become inputs and parameters, after those of the formula.
#include "everypair/api/sum_backward.hpp"

#include <algorithm>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

class BackwardBinder {
 public:
  BackwardBinder(const BackwardRequest& request, bool has_queries, PairBinding& binding)
      : request_(request), has_queries_(has_queries), binding_(binding) {}

  // `of_table` is the side that received the field.
  std::optional<int> input(const std::string& name, bool of_table) {
    const auto found = request_.values.find(name);
    if (found == request_.values.end()) return std::nullopt;
    const InputSource source{.given = found->second};
    binding_.names.inputs.push_back(name);
    binding_.sources_i.push_back(of_table ? InputSource{} : source);
    binding_.sources_j.push_back(of_table || !has_queries_ ? source : InputSource{});
    return static_cast<int>(binding_.names.inputs.size()) - 1;
  }

  std::optional<int> parameter(const std::string& name) {
    const auto found = request_.total_weights.find(name);
    if (found == request_.total_weights.end()) return std::nullopt;
    binding_.names.parameters.push_back(name);
    binding_.parameters.push_back(found->second);
    return binding_.find_parameter(name);
  }

  // What the formula does not read has a derivative of 0.
  Variable variable(const std::string& name, bool of_table) const {
    if (const int number = binding_.find_parameter(name); number >= 0)
      return {.meaning = {Op::parameter, number}, .is_shared = true};
    const std::vector<InputSource>& sources = of_table ? binding_.sources_j : binding_.sources_i;
    for (int k = 0; k < std::ssize(sources); ++k) {
      const Meaning meaning{Op::input_i, k};
      const bool is_named = binding_.names.inputs[k] == name && !name.starts_with('#');
      if (is_named && sources[k].given.size() == 0) {
        return {meaning, binding_.sources_i[k].column < 0, binding_.sources_j[k].column < 0, true};
      }
      if (is_named || name == fmt::format("#{}", sources[k].column + 1))
        return {meaning, !of_table, of_table || !has_queries_};
    }
    return {{Op::parameter, kCutoffParameter}};
  }

 private:
  const BackwardRequest& request_;
  bool has_queries_;
  PairBinding& binding_;
};

}  // namespace

Backward bind_backward(const BackwardRequest& request, bool has_queries, PairBinding& binding, SumProblem& problem) {
  Backward backward{problem.options.reduce, problem.options.mirror == Mirror::minus};
  if (backward.negates_columns && problem.options.self) refuse("no gradient flows through --mirror minus with --self");
  if (request.steps.empty() && !request.counts_ties) return backward;
  backward.counts_ties = request.counts_ties;

  BackwardBinder binder(request, has_queries, binding);
  std::vector<std::string> fields = problem.fields;
  for (std::size_t k = 0; backward.reduce != Reduce::sum && k < fields.size(); ++k) {
    backward.results.push_back(binder.input("0:" + fields[k], false).value());
  }
  for (const BackwardRequest::Step& step : request.steps) {
    Pullback& pullback = backward.steps.emplace_back();
    for (const std::string& field : fields) {
      pullback.weights.push_back(binder.input(fmt::format("{}:{}", backward.steps.size(), field), backward.transposed));
      pullback.total_weights.push_back(binder.parameter(fmt::format("{}:total:{}", backward.steps.size(), field)));
    }
    for (const std::string& name : step.variables) pullback.variables.push_back(binder.variable(name, step.of_table));
    fields = step.variables;
    backward.transposed = step.of_table;
  }
  make_backward(problem, std::move(fields));
  return backward;
}

// The program applies any sign itself.
void make_backward(SumProblem& problem, std::vector<std::string> fields) {
  problem.outputs = static_cast<int>(fields.size());
  problem.bare_outputs = 0;
  problem.fields = std::move(fields);
  problem.options.reduce = Reduce::sum;
  if (problem.options.mirror == Mirror::minus) problem.options.mirror = Mirror::plus;
}

void transpose(SumProblem& problem, LeafValues& values) {
  SumOptions& options = problem.options;
  const auto turn = [](std::vector<RowPair>& pairs) {
    for (RowPair& pair : pairs) std::swap(pair.i, pair.j);
  };
  turn(options.skip);
  if (options.only) turn(*options.only);
  if (!options.skip_same.empty())
    std::rotate(options.skip_same.begin(), options.skip_same.begin() + problem.rows, options.skip_same.end());
  std::swap(options.drop, problem.dropped_queries);
  std::swap(problem.rows, problem.queries.value());
  std::swap(values.inputs_i, values.inputs_j);
}

}  // namespace everypair::detail
