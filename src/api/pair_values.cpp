// The pairs are put in one order, so that the order and the repeats of a user's list change nothing.
#include "everypair/api/pair_values.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "everypair/api/names.hpp"
#include "everypair/core/column_names.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

using PairKey = std::pair<std::int64_t, std::int64_t>;

PairKey key_of(RowPair pair, const SumProblem& problem) {
  return problem.queries || pair.i > pair.j ? PairKey{pair.i, pair.j} : PairKey{pair.j, pair.i};
}

std::vector<int> parameters_of(const PairValues& given, const PairBinding& binding) {
  const std::vector<std::string>& known = binding.names.parameters;
  std::vector<int> parameters;
  for (const auto& [name, values] : given.values) {
    const int place = find_column(known, name, "--pair-values");
    if (place < 0 && find_column(binding.names.inputs, name, "--pair-values") >= 0) {
      refuse(
          "--pair-values: each row has its own {0}, and only parameters take values by pair; type a formula with a "
          "parameter that scales it",
          name);
    }
    if (place < 0) refuse("--pair-values: the formula has no parameter {}{}", name, suggestion(name, known));
    if (std::ranges::count(parameters, binding.parameter_number(place)) > 0) {
      refuse("--pair-values: two columns give the parameter {}", known[place]);
    }
    if (values.size() != given.pairs.size()) {
      refuse("--pair-values: {} has {} values for {} pairs", name, values.size(), given.pairs.size());
    }
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
      refuse("--pair-values: {} has NaN", name);
    parameters.push_back(binding.parameter_number(place));
  }
  if (parameters.empty()) refuse("--pair-values names no parameter beside i and j");
  return parameters;
}

// Each pair once, ascending, with its place in the list.
std::vector<std::pair<PairKey, std::size_t>> distinct_pairs(const PairValues& given, bool transposed,
                                                            const SumProblem& problem) {
  std::vector<std::pair<PairKey, std::size_t>> pairs;
  for (const RowPair typed : given.pairs) {
    const RowPair pair = transposed ? RowPair{typed.j, typed.i} : typed;
    const std::int64_t rows_i = problem.queries.value_or(problem.rows);
    if (pair.i < 0 || pair.i >= rows_i || pair.j < 0 || pair.j >= problem.rows) {
      refuse("--pair-values: the pair ({}, {}), from 0, is out of range for {} by {} rows", pair.i, pair.j, rows_i,
             problem.rows);
    }
    if (!problem.queries && pair.i == pair.j) refuse("--pair-values: row {}, from 0, is paired with itself", pair.i);
    pairs.emplace_back(key_of(pair, problem), pairs.size());
  }
  std::ranges::sort(pairs);
  const auto repeats = [&](const auto& a, const auto& b) {
    for (const auto& [name, values] : given.values) {
      if (a.first != b.first || values[a.second] == values[b.second]) continue;
      refuse("--pair-values: the pair ({}, {}), from 0, has both {} and {} for {}", given.pairs[a.second].i,
             given.pairs[a.second].j, values[a.second], values[b.second], name);
    }
    return a.first == b.first;
  };
  pairs.erase(std::unique(pairs.begin(), pairs.end(), repeats), pairs.end());
  return pairs;
}

// Whether every pair that counts has values of its own.
bool are_all_valued(const SumProblem& problem) {
  const SumOptions& options = problem.options;
  if (!options.only || options.self) return false;
  const auto counts = pair_filter(problem);
  return std::ranges::none_of(*options.only, [&](RowPair pair) { return counts(pair.i, pair.j); });
}

}  // namespace

ValuedPairs::ValuedPairs(const Call& call, const PairValues& given, const PairBinding& binding, bool transposed,
                         SumProblem& problem)
    : parameters_(parameters_of(given, binding)) {
  SumOptions& options = problem.options;
  auto pairs = distinct_pairs(given, transposed, problem);
  if (options.only) {
    std::vector<PairKey> listed;
    for (const RowPair pair : *options.only) listed.push_back(key_of(pair, problem));
    std::ranges::sort(listed);
    std::erase_if(pairs, [&](const auto& pair) { return !std::ranges::binary_search(listed, pair.first); });
  }
  // The pairs of a dropped row go without a word.
  const std::set<std::int64_t> dropped(options.drop.begin(), options.drop.end());
  const std::set<std::int64_t> dropped_queries(problem.dropped_queries.begin(), problem.dropped_queries.end());
  std::erase_if(pairs, [&](const auto& pair) {
    const auto [i, j] = pair.first;
    return (problem.queries ? dropped_queries : dropped).contains(i) || dropped.contains(j);
  });
  const auto counts = pair_filter(problem);
  const std::size_t skipped =
      std::erase_if(pairs, [&](const auto& pair) { return !counts(pair.first.first, pair.first.second); });
  if (skipped > 0) {
    call.warn(fmt::format(
        "{} of the pairs of --pair-values are also skipped, and add nothing; take them out of one or the other",
        skipped));
  }

  for (const auto& [pair, place] : pairs) problem.valued_pairs.push_back({pair.first, pair.second});
  options.skip.insert(options.skip.end(), problem.valued_pairs.begin(), problem.valued_pairs.end());
  for (const auto& [name, values] : given.values) {
    const std::span<double> kept = values_.emplace_back(Type::f64, std::ssize(pairs)).as<double>();
    for (std::size_t n = 0; n < pairs.size(); ++n) kept[n] = values[pairs[n].second];
  }
  if (!binding.unset.empty() && !are_all_valued(problem)) {
    refuse("--pair-values gives {0} for its own pairs; the others need --set {0}=NUMBER", binding.unset.front());
  }
}

SumFunction ValuedPairs::function(const Call& call, const Formula& formula, PairRequest request,
                                  std::size_t inputs) const {
  for (Meaning& meaning : request.meanings) {
    const auto found = std::ranges::find(parameters_, meaning.index);
    if (meaning.op != Op::parameter || found == parameters_.end()) continue;
    meaning = {Op::input_i, static_cast<int>(inputs + (found - parameters_.begin()))};
  }
  Call listing = call;
  listing.lists_pairs = true;
  return typed_function(listing, formula, std::move(request), static_cast<double>(values_.front().size()));
}

void ValuedPairs::fill(const SumFunction& function, const LeafValues& values, SumProblem& problem) const {
  const std::vector<RowPair>& pairs = problem.valued_pairs;
  if (pairs.empty()) return;
  const auto gather = [&](std::vector<Array> inputs, std::int64_t RowPair::*side) {
    for (Array& input : inputs) {
      const std::span<const double> column = input.as<const double>();
      if (column.size() == 1) continue;
      std::vector<double> gathered(pairs.size());
      std::ranges::transform(pairs, gathered.begin(), [&](RowPair pair) { return column[pair.*side]; });
      input = Array(std::move(gathered));
    }
    inputs.insert(inputs.end(), values_.begin(), values_.end());
    return inputs;
  };
  const auto valued = std::make_shared<SumProblem>(SumProblem{.rows = std::ssize(pairs), .queries = std::ssize(pairs)});
  valued->options = {.mirror = problem.options.mirror, .reduce = problem.options.reduce};
  function.fill({values.parameters, gather(values.inputs_i, &RowPair::i), gather(values.inputs_j, &RowPair::j)},
                *valued);
  problem.valued = valued;
}

}  // namespace everypair::detail
