// Distances straight from the rows, for few queries and for wide dense rows, where slicing does not pay.
// Bounded by memory for one query, else by the processor's popcount.
#pragma once
#include "everypair/kernels/bits/cpu/planes.hpp"
#include "everypair/kernels/bits/pairs.hpp"

namespace everypair::detail::cpu_bits {

// `Words` is `words` where that is small, else 0.
template <int Words, class Distance>
void count_differences(const std::uint64_t* __restrict row, const std::uint64_t* __restrict columns, std::int64_t words,
                       int count, Distance* __restrict distances) {
  if (Words != 0) words = Words;
  for (int k = 0; k < count; ++k, columns += words) {
    // The hardware's own prefetch stops at each page.
    constexpr int kAhead = 512;
    if (Words != 0) __builtin_prefetch(columns + kAhead);
    std::uint64_t distance = 0;
#pragma GCC unroll 8
    for (std::int64_t word = 0; word < words; ++word) distance += ones_in(row[word] ^ columns[word]);
    distances[k] = static_cast<Distance>(distance);
  }
}

// Hamming's distance from `row` to `count` rows of the input.
template <class Distance>
void differences_from(const std::uint64_t* row, const WordRows& input, std::int64_t first, int count,
                      PerColumn<Distance>& distances) {
  switch (input.words) {
    case 1: return count_differences<1>(row, input[first], 1, count, distances.data());
    case 2: return count_differences<2>(row, input[first], 2, count, distances.data());
    case 4: return count_differences<4>(row, input[first], 4, count, distances.data());
    default: return count_differences<0>(row, input[first], input.words, count, distances.data());
  }
}

template <class Distance>
void direct_distances(const BitPairs& pairs, std::int64_t i, std::int64_t first, int count,
                      PerColumn<Distance>& distances) {
  if (pairs.metric != Metric::snp)
    return differences_from(pairs.queries.bits[i], pairs.input.bits, first, count, distances);
  for (int k = 0; k < count; ++k) distances[k] = static_cast<Distance>(pairs.overlap(i, first + k).distance);
}

}  // namespace everypair::detail::cpu_bits
