// Walks the pairs in (i, j) order, a patch at a time, for the jobs that hand on what they find as they go.
#pragma once
#include "everypair/jobs/search/search_job.hpp"
#include "everypair/sweep/tally.hpp"

namespace everypair::detail {

// The pairs from (row, column) up to (end_row, end_column). Both columns are multiples of kStep.
struct PairWalk {
  static constexpr std::int64_t kStep = 8 * Patch::kColumnStep;

  std::int64_t columns = 0;
  bool upper = false;
  std::int64_t row = 0;
  std::int64_t column = 0;
  std::int64_t end_row = 0;
  std::int64_t end_column = 0;

  bool done() const;

  // Starts where the walk stands, and has at most `pairs` pairs, which must be no fewer than kStep.
  Patch next(std::int64_t pairs) const;
  void pass(const Patch& patch);
};

// A tile is one row, or where there are few queries a piece of one, so tiles come in the order of the result whatever
// the engine. A batch of them is run as a few patches.
class RowTiles {
 public:
  // Where `square`, one set has every (i, j) and not only i < j.
  RowTiles(const Comparison& comparison, bool square);

  Plan plan(const EnginePlan& of_engine);
  std::string tiling() const;
  double work_before(std::int64_t tile) const;

  PairWalk walk_of(Tiles batch) const;
  std::int64_t pairs_before(std::int64_t row, std::int64_t column) const;
  std::int64_t pieces() const { return pieces_; }

 private:
  Patch whole_;
  std::int64_t pairs_;
  std::int64_t pieces_;  // of a row
  std::int64_t row_cost_ = 0;
};

// Finds hits in order, in bounded memory: a patch that yields too many is tried again smaller.
class HitFinder {
 public:
  static std::int64_t capacity(const Comparison& comparison);
  static std::int64_t bytes(const Comparison& comparison) {
    return 2 * capacity(comparison) * std::int64_t{sizeof(Hit)};
  }
  static Hits kind(const Comparison& comparison) {
    return {{.capacity = static_cast<std::uint64_t>(capacity(comparison))}};
  }

  HitFinder(const Device& device, const Comparison& comparison);

  // Takes one step of a walk that is not done. The hits lie on the device, until the next call.
  std::span<const Hit> next(PairSource& source, PairWalk& walk);
  std::span<const Hit> on_host(std::span<const Hit> hits);

 private:
  Device device_;
  Buffer<Hit> hits_;
  Buffer<Hit> spare_;
  Buffer<std::uint64_t> count_;
  std::vector<Hit> copy_;
  std::int64_t pairs_at_once_ = kMostSearchRows * kMostSearchRows;
};

class StreamJob : public SearchJob {
 public:
  Plan plan() override;
  double work_before(std::int64_t tile) const final { return tiles_.work_before(tile); }
  const Shape* stream() const final { return &shape_; }
  Fold& fold() final { return tally_; }

 protected:
  StreamJob(const Context& context, const Comparison& comparison, const Reducer& kind, bool square, State options);

  // A column for each field of the shape.
  void allocate_columns(std::int64_t records);
  void write_columns(Sink& sink, std::int64_t first, std::int64_t count);

  Shape shape_;
  RowTiles tiles_;
  std::vector<Array> columns_;
  Tally tally_;
};

std::int64_t record_bytes(const Shape& shape);

}  // namespace everypair::detail
