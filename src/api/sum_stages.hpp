// Gives a sum whose values are read its functions: for its pairs, for those with values of their own, and for the
// sweeps that follow under min, max and logsumexp.
#pragma once
#include "everypair/api/pair_values.hpp"

namespace everypair::detail {

// The gradient of such a reduction. Its fields start with those of the parameters.
struct ReductionGradient {
  std::vector<std::string> fields;
  std::vector<Variable> variables;
};

struct ReadSum {
  const PairFunction& function;
  const PairBinding& binding;
  const PairRequest& program;
  const LeafValues& values;
  std::shared_ptr<const ValuedPairs> valued;  // null where there are none
  ReductionGradient gradient;                 // empty where there is none
};

// Collective. Where the call only compiles, the problem stays as it is.
void set_functions(const Call& call, const ReadSum& sum, SumProblem& problem);

}  // namespace everypair::detail
