// Walks the pairs in (i, j) order, a patch at a time, for the jobs that hand on what they find as they go.
#pragma once
#include "everypair/jobs/bits/bit_job.hpp"
#include "everypair/jobs/bits/hit_store.hpp"
#include "everypair/sweep/tally.hpp"

namespace everypair::detail {

// The pairs from (row, column) up to (end_row, end_column). Both columns are multiples of Patch::kColumnStep.
struct PairWalk {
  std::int64_t columns = 0;
  bool upper = false;
  std::int64_t row = 0;
  std::int64_t column = 0;
  std::int64_t end_row = 0;
  std::int64_t end_column = 0;

  bool done() const;

  // Starts where the walk stands, and has at most `pairs` pairs, which must be no fewer than Patch::kColumnStep.
  Patch next(std::int64_t pairs) const;
  void pass(const Patch& patch);
};

// Finds hits in order, in bounded memory: a patch that yields too many is tried again smaller.
class HitFinder {
 public:
  struct Found {
    const Hit* hits;  // in the execution space's memory, until the next call
    std::int64_t count;
  };

  static std::int64_t capacity(const Comparison& comparison);
  static std::int64_t bytes(const Comparison& comparison) {
    return 2 * capacity(comparison) * std::int64_t{sizeof(Hit)};
  }

  explicit HitFinder(const BitSearch& search);

  // Takes one step of a walk that is not done.
  Found next(PairWalk& walk);
  std::span<const Hit> on_host(Found found) { return store_.on_host(found.hits, found.count); }

 private:
  const BitSearch& search_;
  HitStore store_;
  Buffer<Hit> spare_;
  std::int64_t pairs_at_once_;
};

// A tile is one row, or where there are few queries a piece of one, so tiles come in the order of the result whatever
// the engine. A batch of them is run as a few patches.
class StreamJob : public BitJob {
 public:
  Plan plan() override;
  double work_before(std::int64_t tile) const final;
  const Shape* stream() const final { return &shape_; }
  Fold& fold() final { return tally_; }

 protected:
  StreamJob(const Context& context, const Comparison& comparison, BitWork work, bool upper);

  PairWalk walk_of(Tiles batch) const;
  std::int64_t pairs_before(std::int64_t row, std::int64_t column) const;
  std::int64_t pieces() const { return pieces_; }

  // A column for each field of the shape.
  std::int64_t record_bytes() const;
  void allocate_columns(std::int64_t records);
  void write_columns(Sink& sink, std::int64_t first, std::int64_t count);

  Shape shape_;
  std::vector<Array> columns_;
  Tally tally_;

 private:
  Patch whole_;
  std::int64_t pieces_;  // of a row
  std::int64_t row_cost_ = 0;
};

}  // namespace everypair::detail
