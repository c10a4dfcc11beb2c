// Chooses the program of a pair formula that suits the data, and gives a sum its kernel and terms.
#pragma once
#include "everypair/api/formula_kernels.hpp"
#include "everypair/api/pair_binding.hpp"
#include "everypair/formula/terms.hpp"
#include "everypair/jobs/sum_job.hpp"

namespace everypair::detail {

struct SumFunction {
  std::shared_ptr<const FormulaProgram> program;
  KernelFiller make;  // empty where the program is interpreted

  // What its kernel loops over: so many of the first inputs, and these.
  int axes = 0;
  std::vector<int> weights{};

  // Gives the problem its kernel, functor and terms.
  void fill(const LeafValues& values, SumProblem& problem) const;
};

// About how many pairs the problem evaluates.
double pair_count(const SumProblem& problem);

// Collective. `problem` has its rows, fields, options and plan. Warns of data that the precision cannot hold.
SumFunction choose_function(const Call& call, const PairFunction& function, const PairBinding& binding,
                            const PairRequest& request, const LeafValues& values, const SumProblem& problem);

// Collective. As typed, which suits any data.
SumFunction typed_function(const Call& call, const Formula& formula, PairRequest request, double pairs);

}  // namespace everypair::detail
