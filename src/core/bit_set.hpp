// Bit vectors and aligned sequences as the readers hand them over.
#pragma once
#include <cstdint>

#include "everypair/core/array.hpp"
#include "everypair/core/labels.hpp"

namespace everypair::detail {

// Row-major 64-bit words. Bit b of a row is bit b % 64 of its word b / 64; bits past the width are 0.
struct BitRows {
  std::int64_t rows = 0;
  std::int64_t width = 0;
  Array words;

  std::int64_t words_per_row() const { return (width + 63) / 64; }
};

// Sequences keep only the sites that can add to a distance. Two sequences are
// popcount(known_a & known_b) - popcount(bits_a & bits_b) apart, and are compared at
// always_known + popcount(known_a & known_b) + popcount(known_elsewhere_a & known_elsewhere_b) sites.
struct BitSet {
  BitRows bits;  // the vectors; for sequences, a bit for each letter seen at each site that varies
  Labels ids;

  // Sequences only.
  std::int64_t sites = 0;         // the length of the alignment
  BitRows known;                  // a bit for each site that varies
  BitRows known_elsewhere;        // a bit for each other site that some sequence lacks; filled on request
  std::int64_t always_known = 0;  // sites at which every sequence has the same letter

  std::int64_t bytes() const { return 8 * (bits.words.size() + known.words.size() + known_elsewhere.words.size()); }
};

}  // namespace everypair::detail
