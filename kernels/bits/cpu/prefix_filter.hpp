// The prefix filter of set-similarity joins (Chaudhuri, Ganti and Kaushik, 2006), on a whole block at once.
//
// A column that lacks more than D planes of a row's list is more than D from it. Where rows are sparse and the limit is
// tight, the first 2D or so planes show that for every column of most blocks. Bound by loading those planes.
#pragma once
#include <span>
#include <vector>

#include "everypair/kernels/bits/cpu/slices.hpp"

namespace everypair::detail::cpu_bits {

// One for each thread.
class PrefixFilter {
 public:
  explicit PrefixFilter(const BitPairs& pairs) : pairs_(pairs), weights_(weight_bound_of(pairs)) {}

  void begin_piece(std::span<const RowList> rows);

  // False where no row has a prefix, or once most that have were kept, as they are among near rows.
  bool pays() const { return credit_ > 0; }

  // Those of the piece's rows with which some column of the block may pass the limit. Valid until the next call.
  std::span<const RowList> survivors(const Plane* planes, const StripLists& lists, std::span<const RowList> rows);

 private:
  struct Prefix {
    std::uint8_t planes = 0;
    std::uint8_t start = kEnough;  // of the count, so that it reaches kEnough with the planes that a column must have
  };
  static constexpr int kEnough = 128;

  Prefix prefix_of(const RowList& row) const;

  const BitPairs& pairs_;
  WeightBound weights_;
  std::vector<Prefix> prefixes_;
  std::vector<RowList> survivors_;
  std::int64_t tested_ = 0;  // rows that have a prefix
  std::int64_t credit_ = 0;
};

}  // namespace everypair::detail::cpu_bits
