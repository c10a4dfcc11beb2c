// The search for each row's nearest neighbours in an area.
#pragma once
#include <optional>

#include "everypair/kernels/bits/cuda/sample_plan.hpp"
#include "everypair/kernels/bits/cuda/triangle.hpp"
#include "everypair/kernels/cuda/sorter.hpp"

namespace everypair::detail::tensor {

class NeighbourSearch {
 public:
  // With `block_rows`, it serves `begin` and `end`, for areas of at most so many rows and columns; else `search`.
  NeighbourSearch(const Scanner& scanner, std::int64_t k, std::int64_t block_rows = 0);

  // Of the buffers and the packed copy of such a block.
  static std::int64_t block_bytes(const Scanner& scanner, std::int64_t k, std::int64_t block_rows);

  std::int64_t bytes() const;
  void allocate();
  void search(const Area& area, const PackedLists& lists);

  // Between the two, the caller collects the candidates of the area's rows.
  SortedSide begin(const Area& area, const PackedLists& lists);
  void end(const Area& area, const PackedLists& lists);

 private:
  std::int64_t pitch_for(std::int64_t capacity) const;
  std::int64_t sample_rows() const;
  CandidateBuffers buffers_for(const Area& area, const Attempt& attempt, const PackedLists& lists,
                               std::int64_t slots = 1) const;

  void estimate(const Area& area, const SamplePlan& plan, const PackedLists& lists) const;
  void select(const CandidateBuffers& buffers, std::int64_t slots, const PackedLists& lists) const;
  void settle_the_rest(const Area& area, const Attempt& attempt, const PackedLists& lists);

  const Scanner& scanner_;
  std::int64_t k_;
  bool orders_rows_;
  std::int64_t columns_;      // of the widest area
  std::int64_t rows_;         // that are searched at a time
  std::int64_t chosen_rows_;  // that can be packed apart
  std::int64_t buffered_keys_;

  Buffer<std::uint32_t> nearest_;
  Buffer<RowSearch> searches_;
  Buffer<NeighbourKey> fallbacks_;
  Buffer<NeighbourKey> keys_;
  Buffer<RowNumber> chosen_;
  Buffer<RowNumber> unsettled_;
  Buffer<std::uint32_t> count_;  // 0 between passes
  Array host_count_;             // pinned, so that kernels can set it
  Buffer<uint4> sample_slabs_;
  Buffer<uint4> chosen_slabs_;
  Buffer<SortKey> order_;
  std::optional<Sorter> sorter_;
};

}  // namespace everypair::detail::tensor
