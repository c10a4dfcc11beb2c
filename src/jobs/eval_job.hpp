// The job that streams a function of every row, without Kokkos's types.
#pragma once
#include <functional>
#include <memory>

#include "everypair/jobs/row_work.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair::detail {

// The result has a column for each of the kernel's outputs, under these names, and then the work's shown columns.
std::unique_ptr<Job> make_eval_job(const Context& context, const RowWork& work, const std::vector<std::string>& names);

std::unique_ptr<Fold> restore_eval_fold(const Context& context, const State& recipe);

// For a library call: every row, into `outputs` on the device, column by column. Returns how many are NaN or infinite.
// It keeps no checkpoint, since saving a row costs more than computing it.
std::int64_t evaluate_all(const Context& context, const RowWork& work, void* outputs, std::int64_t pitch);

// The same, as the job's result, in memory on the device that `allocate` gives.
Result evaluate_in(const Context& context, const RowWork& work, const std::vector<std::string>& names,
                   const std::function<Array(Type, std::int64_t)>& allocate);

}  // namespace everypair::detail
