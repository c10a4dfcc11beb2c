// What Butina's method and the leader method share. Rows are taken in some order; one that no cluster holds yet becomes
// a centre, and takes those of its neighbours that none holds. A sweep lists the neighbours of the first open rows.
#pragma once
#include "everypair/jobs/search/stream.hpp"

namespace everypair::detail {

// The edges from the leading rows to later ones, as the `pair_index` of their places among the open rows.
class EdgeFold final : public Fold {
 public:
  // Where there are more than `most` edges, fewer rows lead, but always one.
  EdgeFold(std::int64_t open, std::int64_t leading, std::int64_t most) : open_(open), leading_(leading), most_(most) {}

  std::int64_t leading() const { return leading_; }
  void add(std::span<const Hit> hits);
  std::span<const std::uint64_t> sorted();

  State recipe() const override { return {}; }
  State save() override;
  void absorb(const State& saved) override;
  void clear() override { edges_ = {}; }
  Result result() override { return {}; }

 private:
  void trim();

  std::int64_t open_;
  std::int64_t leading_;
  std::int64_t most_;
  std::vector<std::uint64_t> edges_;
};

// Its tiles are the leading rows of a set.
class EdgeJob final : public SearchJob {
 public:
  EdgeJob(const Device& device, const Comparison& open, std::int64_t leading, std::int64_t most_edges);

  // A sweep gathers and packs the open rows again, which takes as long as a few edges each. More would be wasted on
  // leading rows that an earlier one takes.
  static std::int64_t usual_edges(std::int64_t open_rows) { return std::max<std::int64_t>(8 * open_rows, 1 << 17); }

  Plan plan() override;
  double work_before(std::int64_t tile) const override { return tiles_.work_before(tile); }
  void run(Tiles batch, Sink* sink) override;
  EdgeFold& fold() override { return edges_; }

 private:
  Needs own_needs() const override;
  void allocate_own() override { finder_ = std::make_unique<HitFinder>(device_, comparison_); }

  RowTiles tiles_;
  EdgeFold edges_;
  std::unique_ptr<HitFinder> finder_;
};

struct OpenRows {
  std::vector<RowNumber> centres;  // of every row; its own number until one takes it
  std::vector<RowNumber> rows;     // in the order in which they may become centres

  State save() const { return {{"centres", Array(centres)}, {"open", Array(rows)}}; }
  static OpenRows restore(const State& saved, std::int64_t all);

  // Lets the leading rows take their neighbours. Returns the places that the rows which stay open had.
  std::vector<RowNumber> settle(EdgeFold& edges);

  Result result() const;
};

}  // namespace everypair::detail
