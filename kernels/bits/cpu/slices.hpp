// The input as bit planes, and the queries as lists of the planes to add.
//
// Rows are first XORed with a reference row m that has each position's commoner bit, which leaves a genome with only
// its own mutations and no row much more than half full. With a' = a ^ m, the Hamming distance is |a'| + |b'| - 2
// a'.b', and any product is a.b = a'.b' + m.a + m.b - |m|. So every distance is a term of the row, plus a term of the
// column, plus or minus counts of planes. All of it is modulo the range of the type that holds the distance.
#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "everypair/exec/device.hpp"
#include "everypair/kernels/bits/cpu/planes.hpp"
#include "everypair/kernels/bits/pairs.hpp"

namespace everypair::detail::cpu_bits {

struct RowList {
  std::uint32_t start;  // in StripLists::offsets: the planes of `bits`, then those of `known`
  std::uint32_t bits;   // how many, padded to whole groups
  std::uint32_t known;
  std::uint32_t term;
  RowNumber row;
};

struct StripLists {
  std::vector<RowList> rows;  // by length, so that the processor foresees where each loop ends
  std::span<std::uint32_t> offsets;
};

class Slices {
 public:
  // Takes the reference from a sample of the input.
  explicit Slices(const BitPairs& pairs);

  static std::int64_t planes_in_block(const BitPairs& pairs) {
    return 64 * (pairs.input.bits.words + pairs.input.known.words) + 1;  // the last is empty, and pads the lists
  }

  // Of a query's list, going by a sample.
  double mean_length(const BitSide& queries) const;

  std::int64_t blocks() const { return ceil_div(input_.rows, kBlock); }
  void allocate(const Device& device);
  void slice(std::int64_t block, PerColumn<std::uint32_t>& terms);

  // `list` needs this many offsets.
  std::int64_t room_for_lists(const BitSide& queries, std::int64_t first_row, std::int64_t end_row) const;
  void list(const BitSide& queries, std::int64_t first_row, std::int64_t end_row, StripLists& lists) const;

  const Plane* planes(std::int64_t block) const { return planes_ + block * block_size_; }

 private:
  std::uint32_t term(const BitSide& side, std::int64_t row) const;
  std::int64_t length(const BitSide& side, std::int64_t row) const;

  BitSide input_;
  bool sequences_;
  std::int64_t block_size_;
  std::vector<std::uint64_t> usual_bits_;
  std::vector<std::uint64_t> usual_known_;
  Buffer<std::byte> memory_;
  Plane* planes_ = nullptr;
};

// distances += Factor * (the count of the listed planes).
template <int Factor, class Distance>
EVERYPAIR_FUNCTION void add_counts(const Plane* planes, const std::uint32_t* list, std::int64_t size,
                                   PerColumn<Distance>& distances) {
  for (; size > 0; size -= kMostInCount, list += kMostInCount) {
    PerColumn<std::uint8_t> counts;
    count_planes(planes, list, size < kMostInCount ? size : kMostInCount, counts);
    for (int k = 0; k < kBlock; ++k) distances[k] += static_cast<Distance>(Factor * counts[k]);
  }
}

template <class Distance>
void sliced_distances(const Plane* planes, const PerColumn<Distance>& column_terms, const StripLists& lists,
                      const RowList& row, bool sequences, PerColumn<Distance>& __restrict distances) {
  const std::uint32_t* list = lists.offsets.data() + row.start;
  const auto row_term = static_cast<Distance>(row.term);
  if (!sequences && row.bits <= kMostInCount) {
    PerColumn<std::uint8_t> counts;
    count_planes(planes, list, row.bits, counts);
    for (int k = 0; k < kBlock; ++k) distances[k] = column_terms[k] + row_term - 2 * counts[k];
    return;
  }
  for (int k = 0; k < kBlock; ++k) distances[k] = column_terms[k] + row_term;
  if (sequences) {
    add_counts<-1>(planes, list, row.bits, distances);
    add_counts<1>(planes, list + row.bits, row.known, distances);
  } else {
    add_counts<-2>(planes, list, row.bits, distances);
  }
}

}  // namespace everypair::detail::cpu_bits
