// The search for neighbours within one set that meets each pair once. The rows are cut into blocks whose buffers fit.
// A tile is a stripe of one block against the whole of a later one, or against the rest of its own.
#pragma once
#include "everypair/core/tiles.hpp"
#include "everypair/kernels/bits/cuda/neighbours.hpp"

namespace everypair::detail::tensor {

class MutualSearch {
 public:
  // It saves too little to pay for its sorts in a small job, or for its scattered stores with long lists.
  static bool pays(const Scanner& scanner, std::int64_t k);

  MutualSearch(const Scanner& scanner, std::int64_t k);

  std::int64_t bytes() const { return 2 * of_rows_.bytes(); }
  void allocate() { of_rows_.allocate(); }

  std::int64_t block_rows() const { return block_rows_; }
  std::int64_t block_tiles() const;
  std::int64_t tiles() const;
  double work_before(std::int64_t tile) const;

  void search(Tiles tiles, const PackedLists& lists);

 private:
  void meet_within(RowNumber first, RowNumber end, const PackedLists& lists);
  void meet_across(const Area& area, const PackedLists& lists);
  void collect(const SortedSide& rows, const SortedSide& columns, Pairing pairing) const;

  const Scanner& scanner_;
  std::int64_t k_;
  std::int64_t block_rows_;
  NeighbourSearch of_rows_;
  std::optional<NeighbourSearch> of_columns_;  // once it is needed
};

}  // namespace everypair::detail::tensor
