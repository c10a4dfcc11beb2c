// What the sweep asks of a job: numbered tiles, a way to run them, and a result that merges exactly.
#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "everypair/core/sink.hpp"

namespace everypair::detail {

class Ranks;
class RowFold;
struct PanelOptions;

// The result of any set of tiles. Merging is exactly associative and commutative, which is all that threads, ranks,
// parts and checkpoints rely on. A fold needs no input, so `merge` can rebuild one from its recipe.
class Fold {
 public:
  virtual ~Fold() = default;

  // What an empty fold of this kind is made from.
  virtual State recipe() const = 0;

  // What has been folded in, without the rows that nothing touched. May borrow the fold's memory.
  virtual State save() = 0;

  // Folds in what another fold of the same recipe saved. It may come from a file: throws Error where it does not fit.
  virtual void absorb(const State& saved) = 0;

  // Tiles may follow, so whatever the job derived from the fold must allow for it.
  virtual void clear() = 0;

  // Turns accumulators into final values, where they lie. Nothing is folded in afterwards.
  virtual void finish() {}

  // After `finish`. Its columns stay where they were made, on the device or the host. A job that streams gives only
  // warnings here.
  virtual Result result() = 0;

  // For Job::row_fold, of a fold that no job of several sweeps uses.
  virtual RowFold* row_fold() { return nullptr; }
};

// Bytes that one rank has yet to allocate, and bytes of the result as an array (0 where unknown).
struct Needs {
  std::int64_t host = 0;
  std::int64_t device = 0;
  std::int64_t output = 0;
};

struct Plan {
  std::int64_t tiles = 0;
  std::int64_t first_batch = 1;  // tiles that fill the hardware for a few milliseconds
  std::uint64_t pairs = 0;       // in the job, skipped ones included; rows or candidates for `eval` and `top`
  std::string kernel;
  bool warms_up = false;  // rows cost far more when first met, so only the job's first tiles are a fair sample of it
  std::int64_t block_tiles = 1;  // so many share rows that are slow to load, so a rank starts with whole blocks
};

// Constructors check the input and allocate nothing large. Then come `needs`, `load`, `plan` and `run`. None of them
// communicates, and neither the tiles nor the result depend on threads, ranks or how tiles are grouped into batches.
class Job {
 public:
  virtual ~Job() = default;
  virtual Needs needs() const = 0;

  // Allocates, and copies the input to the device. Counted as reading.
  virtual void load() = 0;

  // Whatever depends on the data: sorting, slicing, the choice of kernel. Counted as computing.
  virtual Plan plan() = 0;

  // The cost of the tiles before `tile`, in any unit. Rises strictly.
  virtual double work_before(std::int64_t tile) const { return static_cast<double>(tile); }

  // Inputs and options that decide the result or the meaning of a tile number, under names that a user would know.
  // Checkpoints and parts keep a checksum of each. May borrow the job's memory.
  virtual State identity() = 0;

  // True where every build and processor gives the same bytes, so that any may take over another's tiles.
  virtual bool is_exact() const { return false; }

  // The shape of a result that goes to a sink as it is made; null where the fold holds the result.
  virtual const Shape* stream() const { return nullptr; }

  // Returns when the batch is done. `sink` is null unless the job streams.
  virtual void run(Tiles batch, Sink* sink) = 0;

  // Before the fold is read. A job may hold back some of what its batches found until then.
  virtual void flush() {}

  virtual Fold& fold() = 0;

  // By this rank so far, in all sweeps. Nothing where no bound spares any, so that it is all the pairs of its tiles.
  virtual std::optional<std::uint64_t> pairs_evaluated() const { return std::nullopt; }

  // The same fold, where ranks may split it by rows. The job then has one sweep, and `check` comes on every rank, whose
  // fold holds its own rows alone.
  virtual RowFold* row_fold() { return fold().row_fold(); }

  // Collective, in place of `load`. A job with the same result that holds a few panels of the rows at a time, or null.
  virtual std::unique_ptr<Job> in_panels(Ranks& /*ranks*/, const PanelOptions& /*options*/) const { return nullptr; }

  // A count that is added up over the ranks now and then; `review` may throw Error to end a run that passes a limit.
  virtual std::int64_t tally() const { return 0; }
  virtual void review(std::int64_t /*total*/) const {}

  // Once the fold holds every rank's tiles, before `finish`. May throw Error, with the input at hand to name the cause.
  virtual void check() {}

  // A job may sweep again. This comes on the root after `check`, and returns what the next sweep starts from; nothing
  // where the fold holds the result.
  virtual State conclude() { return {}; }

  // On every rank, with what `conclude` returned, perhaps in an earlier run. From here on `work_before`, `run` and
  // `fold` are those of the next sweep, and the fold is empty.
  virtual Plan plan_next(const State& /*carried*/) { return {}; }
};

}  // namespace everypair::detail
