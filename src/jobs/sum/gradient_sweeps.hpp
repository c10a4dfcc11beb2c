// The gradient of min, max or logsumexp, by further sweeps that weigh each pair by its share of its row's result.
#pragma once
#include "everypair/jobs/sum_job.hpp"

namespace everypair::detail {

// `first` is the job of the reduction itself. The result has its columns, and then the gradient's.
std::unique_ptr<Job> with_gradient_sweeps(const Context& context, std::unique_ptr<Job> first,
                                          std::shared_ptr<const SumProblem> problem);

}  // namespace everypair::detail
