// Settles what a sum gives: its fields, and which sweep computes each derivative.
#pragma once
#include "everypair/api/sum_request.hpp"
#include "everypair/api/sum_stages.hpp"

namespace everypair::detail {

// Gives the problem its fields, and the program its derivatives. Returns those that take later sweeps instead.
ReductionGradient settle_fields(const SumInput& input, const Formula& formula, PairBinding& binding,
                                PairRequest& program, SumProblem& problem);

// A later sweep sets each term against its row's result, so both must compute it alike, to the last bit.
inline bool is_compared(const PairRequest& program) {
  return program.backward && program.backward->reduce != Reduce::sum;
}

}  // namespace everypair::detail
