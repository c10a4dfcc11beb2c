// The pairs of a bit job as kernels see them: the rows, the metric and the limit.
#pragma once
#include <cstdint>

#include "everypair/kernels/bits/score.hpp"

namespace everypair::detail {

EVERYPAIR_FUNCTION std::int64_t ceil_div(std::int64_t dividend, std::int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

EVERYPAIR_FUNCTION std::uint32_t ones_in(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

// Row-major words in the execution space's memory, aligned to 8 bytes, with no padding. Bits past the width are 0.
struct WordRows {
  const std::uint64_t* data = nullptr;
  std::int64_t words = 0;  // a row; may be 0 for sequences

  EVERYPAIR_FUNCTION const std::uint64_t* operator[](std::int64_t row) const { return data + row * words; }
};

EVERYPAIR_FUNCTION std::uint32_t ones_in_both(const std::uint64_t* a, const std::uint64_t* b, std::int64_t words) {
  std::uint64_t ones = 0;
  for (std::int64_t word = 0; word < words; ++word) ones += ones_in(a[word] & b[word]);
  return static_cast<std::uint32_t>(ones);
}

// The planes are those of BitSet.
struct BitSide {
  std::int64_t rows = 0;
  WordRows bits;
  WordRows known;
  WordRows known_elsewhere;
};

struct BitPairs {
  Metric metric = Metric::hamming;
  std::int64_t width = 0;  // of `bits`
  BitSide queries;         // i runs over these; in one set they are the input
  BitSide input;           // j runs over these
  bool one_set = true;     // then a row is never paired with itself
  ScoreScale scale;

  // The limit. Without one, `max_score` is the highest that a pair can have. It is always below 2^63.
  Score max_score = 0;
  Fraction min_similarity{0, 1};  // the same limit for Tanimoto, with a denominator of at most the width
  std::int64_t min_sites = 0;     // besides those that every sequence knows

  EVERYPAIR_FUNCTION Overlap overlap(std::int64_t i, std::int64_t j) const {
    const std::uint64_t* a = queries.bits[i];
    const std::uint64_t* b = input.bits[j];
    const std::int64_t words = input.bits.words;
    if (metric == Metric::snp) {
      return {ones_in_both(queries.known[i], input.known[j], input.known.words) - ones_in_both(a, b, words), 0};
    }
    std::uint32_t distance = 0;
    for (std::int64_t word = 0; word < words; ++word) distance += ones_in(a[word] ^ b[word]);
    return {distance, metric == Metric::tanimoto ? ones_in_both(a, b, words) : 0};
  }

  // The part of the limit that a score does not show. Only sequences can fail it.
  EVERYPAIR_FUNCTION bool has_sites(std::int64_t i, std::int64_t j) const {
    if (min_sites <= 0) return true;
    const std::int64_t varying = ones_in_both(queries.known[i], input.known[j], input.known.words);
    return varying + ones_in_both(queries.known_elsewhere[i], input.known_elsewhere[j], input.known_elsewhere.words) >=
           min_sites;
  }
};

// Rows i in [first_row, end_row) against rows j in [first_column, end_column), in the rows' own order. It is never
// empty, and either has one row or spans all columns. Its first column is a multiple of kColumnStep.
struct Patch {
  static constexpr std::int64_t kColumnStep = 1 << 12;

  std::int64_t first_row = 0;
  std::int64_t end_row = 0;
  std::int64_t first_column = 0;
  std::int64_t end_column = 0;
  bool upper = false;  // only j > i

  EVERYPAIR_FUNCTION std::int64_t first_column_of(std::int64_t i) const {
    return upper && i >= first_column ? i + 1 : first_column;
  }

  // The pairs in the rows before i, which is also the place of row i's first pair in (i, j) order.
  EVERYPAIR_FUNCTION std::int64_t pairs_before(std::int64_t i) const {
    const std::int64_t rows = i - first_row;
    return rows * (end_column - first_column_of(first_row)) - (upper ? rows * (rows - 1) / 2 : 0);
  }
  EVERYPAIR_FUNCTION std::int64_t pairs() const { return pairs_before(end_row); }
};

}  // namespace everypair::detail
