// Runs the certain filter over blocks of pairs, and computes what survives it exactly.
#pragma once
#include <optional>

#include "everypair/core/tiles.hpp"
#include "everypair/kernels/points/candidate_lists.hpp"
#include "everypair/kernels/points/packing.hpp"

namespace everypair::detail::points {

class Filtering {
 public:
  // `neighbours` is K for neighbour lists, and else 0. `packed_input` may be null.
  Filtering(const Device& device, const Pairs& pairs, const Loops& loops, const RoundRobin& tiles,
            std::int64_t neighbours, std::shared_ptr<const PackedSide> packed_input);

  const char* name() const { return unit_->name; }
  std::int64_t bytes() const;
  void allocate();
  void pack();

  // For every reducer but neighbour lists.
  void run(const Blocks& blocks, const AnyReducer& reducer);

  // For those.
  void find_neighbours(Tiles tiles, const AnyReducer& reducer);
  void flush(const AnyReducer& reducer);

 private:
  std::int64_t list_capacity() const;
  bool takes_rows_by_teams() const;
  std::int64_t segment_capacity() const;
  double paying_share() const;
  double expected_share() const;
  CandidateLists lists() const;
  SideBounds row_bounds() const { return {queries_.low.data(), queries_.high.data()}; }
  SideBounds column_bounds() const { return {input_->low.data(), input_->high.data()}; }
  float most_cost(Score score) const { return costs_.most_at(pairs_.scale.value(score)); }

  void set_threshold(float cost);
  void sample_thresholds();
  TightenThresholds tightening(const WideLists& exact) const;
  void tighten(const WideLists& exact);
  void append(const Survivors& survivors);
  void refine_lists(const AnyReducer& reducer);

  // Without a reducer, dense strips and pairs that find no room in the lists are dropped.
  void filter(const Blocks& blocks, Survivor::Use use, double most_share, const AnyReducer* reducer);
  bool has_overflowed(const AnyReducer& reducer) const;

  Device device_;
  const Pairs& pairs_;
  const Loops& loops_;
  const FilterLoops* unit_;  // perhaps a finer one from `pack` on
  RoundRobin tiles_;
  std::int64_t neighbours_;
  std::int64_t segments_;
  std::int64_t most_blocks_;  // in a launch
  std::int64_t blocks_at_once_;

  std::shared_ptr<const PackedSide> input_;
  PackedSide queries_;
  Costs costs_{};
  Buffer<float> reach_;
  std::optional<float> threshold_;  // of every row, where they share one

  Buffer<Survivor> survivors_;
  Buffer<std::uint32_t> counters_;  // the FilterTotals, and then each segment's count
  Buffer<std::uint32_t> dense_strips_;
  Buffer<std::uint8_t> scratch_;

  Buffer<Candidate> candidates_;
  Buffer<float> heaps_;
  Buffer<float> thresholds_;
  Buffer<std::uint32_t> counts_;
  Buffer<std::uint32_t> ranked_;
  std::int64_t met_ = 0;  // the partners of each row that its threshold comes from
  std::int64_t tiles_done_ = 0;
  std::int64_t next_tightening_ = 0;  // after so many tiles
  bool holds_candidates_ = false;
};

}  // namespace everypair::detail::points
