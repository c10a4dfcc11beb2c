// The kinds of tiles that a sum is made of. Each writes a batch's partial results to scratch memory of bounded size,
// from which the fold gathers them.
#pragma once
#include "everypair/jobs/sum/fold.hpp"
#include "everypair/jobs/sum/loaded_function.hpp"

namespace everypair::detail {

inline constexpr std::int64_t kSumScratchBytes = std::int64_t{384} << 20;

// As a Job, whose tiles are numbered from 0. Each refers to what it was made from.
class SumTiles {
 public:
  virtual ~SumTiles() = default;

  // Beside the job's own function.
  virtual std::int64_t device_bytes() const = 0;
  virtual std::int64_t most_entries() const { return 0; }

  virtual void load(const OmissionLists& omissions) = 0;
  virtual Plan plan() = 0;
  virtual double work_before(std::int64_t tile) const { return static_cast<double>(tile); }
  virtual void run(Tiles batch, SumFold& fold) = 0;
  virtual std::optional<std::uint64_t> pairs_evaluated() const { return std::nullopt; }
};

// Every pair, in squares of `grid_side` rows.
int grid_side(const SumProblem& problem);
std::unique_ptr<SumTiles> make_grid_tiles(LoadedFunction& function, const SumProblem& problem);

// The pairs near each cluster of the problem's spatial plan.
std::unique_ptr<SumTiles> make_near_tiles(const Device& device, const SumProblem& problem);

// The pairs of `only` and `self`; and those with values of their own.
std::unique_ptr<SumTiles> make_listed_tiles(LoadedFunction& function, const SumProblem& problem);
std::unique_ptr<SumTiles> make_valued_tiles(const Device& device, const SumProblem& problem);

// The first pair that gives this row something that is not finite.
std::optional<ListedPair> first_nonfinite_pair(LoadedFunction& function, const SumProblem& problem,
                                               const OmissionLists& omissions, std::uint32_t row);

}  // namespace everypair::detail
