// The pairs of bit vectors or sequences as kernels see them: the rows, the metric, the limit and the skips.
#pragma once
#include <cstdint>

#include "everypair/kernels/bit_counts.hpp"
#include "everypair/kernels/bits/metrics/by_name.hpp"
#include "everypair/kernels/patch.hpp"
#include "everypair/kernels/skips.hpp"

namespace everypair::detail {

// Row-major words on the device, aligned to 8 bytes, with no padding. Bits past the width are 0.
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
  const std::uint32_t* weights = nullptr;  // the set bits of each row; for a similarity, the queries have them
  const RowNumber* numbers = nullptr;      // where a tile plan has ordered the rows, their own numbers

  EVERYPAIR_FUNCTION RowNumber number(std::int64_t row) const {
    return numbers != nullptr ? numbers[row] : static_cast<RowNumber>(row);
  }
};

// What every kernel finds out about a pair.
struct Overlap {
  std::uint32_t distance;  // Hamming's for a similarity
  std::uint32_t common;    // popcount(a & b) for a similarity; else any value
};

struct BitPairs {
  Metric metric = Metric::hamming;
  bool one_set = true;  // the queries are the input, and each pair of different rows comes once, as i < j
  Tversky tversky;
  std::int64_t width = 0;  // of `bits`
  BitSide queries;         // i runs over these
  BitSide input;           // j runs over these
  ScoreScale scale;
  Score max_score = 0;         // the limit; without one, the scale's worst
  std::int64_t min_sites = 0;  // besides those that every sequence knows
  Skips skips;

  bool has_limit() const { return max_score < scale.worst(); }

  EVERYPAIR_FUNCTION Overlap overlap(std::int64_t i, std::int64_t j) const {
    const std::uint64_t* a = queries.bits[i];
    const std::uint64_t* b = input.bits[j];
    const std::int64_t words = input.bits.words;
    if (metric == Metric::snp) {
      return {ones_in_both(queries.known[i], input.known[j], input.known.words) - ones_in_both(a, b, words), 0};
    }
    std::uint32_t distance = 0;
    for (std::int64_t word = 0; word < words; ++word) distance += ones_in(a[word] ^ b[word]);
    return {distance, scale.has_fractions() ? ones_in_both(a, b, words) : 0};
  }

  // Of a pair of row i.
  EVERYPAIR_FUNCTION Fraction fraction(std::int64_t i, Overlap overlap) const {
    return with_similarity(metric, tversky, [&](auto similarity) {
      const std::uint32_t only_i = decltype(similarity)::kTellsRowsApart ? queries.weights[i] - overlap.common : 0;
      return similarity.fraction({overlap.common, only_i, overlap.distance - only_i});
    });
  }
  EVERYPAIR_FUNCTION Score score(std::int64_t i, Overlap overlap) const {
    return scale.has_fractions() ? scale.score(fraction(i, overlap)) : overlap.distance;
  }
  EVERYPAIR_FUNCTION bool within(std::int64_t i, Overlap overlap, Score most) const {
    return scale.has_fractions() ? scale.within(fraction(i, overlap), most) : overlap.distance <= most;
  }
  EVERYPAIR_FUNCTION std::int64_t bin(std::int64_t i, Overlap overlap, std::int64_t bins) const {
    return scale.has_fractions() ? scale.bin(fraction(i, overlap), bins) : overlap.distance;
  }

  // Whether a pair may count, whatever its score: it is not skipped, and sequences can be compared at enough sites.
  EVERYPAIR_FUNCTION bool admits_all() const { return min_sites <= 0 && !skips.any; }
  EVERYPAIR_FUNCTION bool admits(std::int64_t i, std::int64_t j) const {
    if (skips.any && skips.contains(queries.number(i), input.number(j))) return false;
    if (min_sites <= 0) return true;
    const std::int64_t varying = ones_in_both(queries.known[i], input.known[j], input.known.words);
    return varying + ones_in_both(queries.known_elsewhere[i], input.known_elsewhere[j], input.known_elsewhere.words) >=
           min_sites;
  }

  EVERYPAIR_FUNCTION bool passes(std::int64_t i, std::int64_t j, Overlap overlap) const {
    return within(i, overlap, max_score) && admits(i, j);
  }
};

inline TverskyBound bound_of(const BitPairs& pairs) {
  return with_similarity(pairs.metric, pairs.tversky, [](auto similarity) { return similarity.bound(); });
}

// For the pairs that pass a similarity's limit.
inline WeightBound weight_bound_of(const BitPairs& pairs) {
  const Score above = pairs.has_limit() ? pairs.scale.worst() - pairs.max_score - 1 : 0;
  return {bound_of(pairs), above > 0 ? static_cast<double>(above) / static_cast<double>(pairs.scale.worst()) : 0};
}

// A pair as a reducer takes it.
struct BitPair {
  const BitPairs& pairs;
  std::int64_t row;  // in the kernel's order
  Overlap overlap;
  RowNumber i;
  RowNumber j;
  bool for_both_rows;

  EVERYPAIR_FUNCTION BitPair(const BitPairs& of, std::int64_t first, std::int64_t second, Overlap found)
      : pairs(of),
        row(first),
        overlap(found),
        i(of.queries.number(first)),
        j(of.input.number(second)),
        for_both_rows(of.one_set) {}

  EVERYPAIR_FUNCTION Score score() const { return pairs.score(row, overlap); }
  EVERYPAIR_FUNCTION double value() const {
    return pairs.scale.has_fractions() ? pairs.scale.similarity(pairs.fraction(row, overlap)) : overlap.distance;
  }
};

// The reducer's threshold for a row, within the limit.
template <class Target>
EVERYPAIR_FUNCTION Threshold threshold_of(const BitPairs& pairs, const Target& reducer, RowNumber row, RowNumber from) {
  const Threshold own = reducer.threshold(row, from);
  return own < static_cast<Threshold>(pairs.max_score) ? own : static_cast<Threshold>(pairs.max_score);
}

// The exact test of one pair, for any reducer.
template <class Target>
EVERYPAIR_FUNCTION void offer(const BitPairs& pairs, const Target& reducer, RowNumber i, RowNumber j, Overlap overlap) {
  Threshold most = threshold_of(pairs, reducer, i, j);
  if (Target::kRanksBothRows && pairs.one_set) {
    const Threshold of_j = threshold_of(pairs, reducer, j, i);
    most = of_j > most ? of_j : most;
  }
  if (most >= 0 && pairs.within(i, overlap, most) && pairs.admits(i, j)) reducer.take(BitPair(pairs, i, j, overlap));
}

}  // namespace everypair::detail
