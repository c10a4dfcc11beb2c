// The pairs of a sum that have parameters of their own. They become a second problem, with a row for each pair, in
// which those parameters are columns.
#pragma once
#include "everypair/api/sum_function.hpp"

namespace everypair::detail {

class ValuedPairs {
 public:
  // Takes the pairs that count out of the problem's own, and into its `valued_pairs`. With `transposed`, the problem's
  // rows i are the request's rows j.
  ValuedPairs(const Call& call, const PairValues& given, const PairBinding& binding, bool transposed,
              SumProblem& problem);

  // Collective. The function for these pairs, where that of `request` has so many inputs.
  SumFunction function(const Call& call, const Formula& formula, PairRequest request, std::size_t inputs) const;

  // Sets the problem's `valued`.
  void fill(const SumFunction& function, const LeafValues& values, SumProblem& problem) const;

 private:
  std::vector<int> parameters_;
  std::vector<Array> values_;  // of each parameter, for each pair
};

}  // namespace everypair::detail
