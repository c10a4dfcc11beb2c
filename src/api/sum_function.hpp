// Chooses the program of a pair formula that suits the data, and gives a sum its kernel and terms.
#pragma once
#include "everypair/api/pair_binding.hpp"
#include "everypair/formula/terms.hpp"
#include "everypair/jobs/sum_job.hpp"

namespace everypair::detail {

// Collective. `problem` has its rows, fields and options. Warns of data that the precision cannot hold. Returns false
// where the call only compiles.
bool set_function(const Call& call, const PairFunction& function, const PairBinding& binding,
                  const PairRequest& request, const LeafValues& values, SumProblem& problem);

}  // namespace everypair::detail
