// The contract between the bit jobs and their kernels. An engine serves one job, and so one kind of work.
#pragma once
#include <cstdint>
#include <memory>
#include <string>

#include "everypair/core/tiles.hpp"
#include "everypair/exec/device.hpp"
#include "everypair/kernels/bits/pairs.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail {

// Named after the one call of BitEngine that the job will make.
enum class BitWork : std::uint8_t { neighbours, counts, best_pairs, histogram, components, hits, distances };

struct EngineSetup {
  Device device;
  const BitPairs& pairs;  // outlives the engine; its pointers are null until just before `load`
  BitWork work;
  std::int64_t size = 0;  // the K of `neighbours` or `best_pairs`, or HistogramBins::bins
};

struct EnginePlan {
  std::string kernel;

  // Work by tiles. They must not depend on threads or ranks. `tiling` holds whatever gives their numbers a meaning
  // (sizes, order of the rows, each pair once or twice), so that a checkpoint or part of another tiling is refused.
  std::int64_t tiles = 0;
  std::int64_t first_batch = 1;
  std::string tiling;

  // Work by patches: how many rows against all columns fill the hardware for a few milliseconds.
  std::int64_t stripe_rows = 1;
  std::int64_t row_cost = 0;  // what a row takes besides its pairs, in pairs; every build must find the same
};

// Both sides have at least one row. Calls come from one thread, and may return before their kernels end: the job
// fences. Between calls a target may gain what other ranks found, or be emptied into another rank's; a threshold that
// an engine remembers stays valid through both.
class BitEngine {
 public:
  virtual ~BitEngine() = default;

  // What `load` and `plan` will allocate in the execution space's memory.
  virtual std::int64_t bytes() const { return 0; }

  // Allocates. Not timed.
  virtual void load() {}

  // Slices, weighs and sorts. Timed.
  virtual EnginePlan plan() = 0;

  // As Job::work_before.
  virtual double work_before(std::int64_t tile) const { return static_cast<double>(tile); }

  // Over all tiles, each row is offered every other row that passes the limit and could enter its list, exactly once.
  virtual void neighbours(Tiles batch, const NeighbourLists& lists) = 0;

  // Over all tiles, counts[i] gains the number of rows that pass the limit with row i.
  virtual void counts(Tiles batch, std::uint32_t* counts) = 0;

  // The pairs that pass the limit and whose key is below `bound`, whose score is at most the limit's. Each pair belongs
  // to one tile, and a tile has no more than 2^32 pairs. A batch may come again, with a lower bound. An engine may
  // leave out pairs that it knows are not among the K nearest of the whole job.
  virtual void best_pairs(Tiles batch, const PairKey& bound, const HitBuffer& buffer) = 0;

  // Over all tiles, each pair adds 1 to its bin. There is no limit.
  virtual void histogram(Tiles batch, const HistogramBins& bins) = 0;

  // Unites the rows of each pair that passes the limit. One set only.
  virtual void components(Tiles batch, const Forest& forest) = 0;

  // The pairs of the patch that pass the limit. For one set the patch is `upper`.
  virtual void hits(const Patch& patch, const HitBuffer& buffer) = 0;

  // Sorts what `hits` found by (i, j). `spare` has room for as many; returns whichever of the two holds the outcome.
  virtual const Hit* sort_hits(const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) = 0;

  // Every pair of the patch; where it is not `upper`, a row with itself too. There is no limit.
  virtual void distances(const Patch& patch, const DenseDistances& out) = 0;
};

// The fastest engine of this build for the work. It may go by the sizes, the metric and the limit.
std::unique_ptr<BitEngine> make_tuned_engine(const EngineSetup& setup);

}  // namespace everypair::detail
