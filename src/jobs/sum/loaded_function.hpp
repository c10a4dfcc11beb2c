// A sum's functor and terms where its kernel reads them, and the way to run that kernel's loops.
#pragma once
#include "everypair/exec/threads.hpp"
#include "everypair/jobs/sum/input.hpp"
#include "everypair/kernels/sum/terms.hpp"

namespace everypair::detail {

// Refers to the device and the problem.
class LoadedFunction {
 public:
  LoadedFunction(const Device& device, const SumProblem& problem) : device_(device), problem_(problem) {}

  const Device& device() const { return device_; }
  const SumKernel& kernel() const { return problem_.kernel; }
  bool is_of_one_set() const { return !problem_.queries; }
  std::int64_t term_bytes() const;

  // Of one result in each channel, for both rows of a pair.
  std::int64_t pair_bytes() const { return std::int64_t{2} * channel_count(problem_) * kernel().real_bytes; }
  Array allocate_partials(std::int64_t bytes) const;

  // With the rows in their own order, or in those of a plan. Only the first call loads.
  const PairWork& load() { return load({result_rows(problem_)}, {problem_.rows}); }
  const PairWork& load(RowOrder rows, RowOrder columns);

  // A CPU's threads take `share` items at a time.
  template <class Work>
  void launch(SumKernel::Loop<Work> loop, const Work& work, std::int64_t items, std::int64_t share) const {
    if (kernel().launches) return loop(work, 0, items);
    if constexpr (kOnHost) {
      on_threads(device_, "sum::vector_loop", (items + share - 1) / share, [&](const auto& next) {
        for (std::int64_t first = next() * share; first < items; first = next() * share) {
          loop(work, first, std::min(first + share, items));
        }
      });
    }
  }

 private:
  const Device& device_;
  const SumProblem& problem_;
  Array functor_;
  std::vector<Array> packed_;
  PairWork work_;
};

}  // namespace everypair::detail
