// The job that finds the best K candidates, without Kokkos's types.
#pragma once
#include <memory>
#include <optional>

#include "everypair/jobs/row_work.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair {

// Both limits are rounded to the scores' precision.
struct TopOptions {
  std::int64_t k = 1;
  bool smallest = false;                     // lower scores are better
  std::optional<double> threshold{};         // drops the scores that are worse
  std::optional<double> keep_better_than{};  // also keeps, past K, the scores that are strictly better
};

namespace detail {

// The result's columns are `i`, `score` and the work's shown ones.
std::unique_ptr<Job> make_top_job(const Context& context, const RowWork& work, const TopOptions& options);

std::unique_ptr<Fold> restore_top_fold(const Context& context, const State& recipe);

}  // namespace detail
}  // namespace everypair
