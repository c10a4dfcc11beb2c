// Small kernels on whole rows: packing, checking, weighing and gathering them.
#pragma once
#include <cstring>

#include "everypair/exec/device.hpp"
#include "everypair/kernels/bits/pairs.hpp"

namespace everypair::detail {

// A thread takes 64 sites of one row, and makes a word of `known` and one of `bits` for each of the four letters.
struct PackLetters {
  const char* letters;
  std::int64_t sites;
  std::uint64_t* bits;
  std::uint64_t* known;

  KOKKOS_FUNCTION void operator()(std::int64_t word) const {
    const std::int64_t words = (sites + 63) / 64;
    const std::int64_t first = word % words * 64;
    const char* piece = letters + word / words * sites + first;
    known[word] = 0;
    for (int letter = 0; letter < 4; ++letter) {
      std::uint64_t plane = 0;
      for (int site = 0; site < 64 && first + site < sites; ++site) {
        if ((piece[site] | ('a' - 'A')) == "acgt"[letter]) plane |= std::uint64_t{1} << site;
      }
      bits[4 * word + letter] = plane;
      known[word] |= plane;
    }
  }
};

struct CountStrayBits {
  WordRows bits;
  int used;  // of the last word, below 64

  KOKKOS_FUNCTION void operator()(std::int64_t row, std::int64_t& rows) const {
    rows += bits[row][bits.words - 1] >> used != 0 ? 1 : 0;
  }
};

struct WeighRows {
  WordRows bits;
  std::uint32_t* weights;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    weights[row] = ones_in_both(bits[row], bits[row], bits.words);
  }
};

// A row is at no distance from itself, and has the similarity 1 unless it has no bit set.
struct OwnScores {
  WordRows bits;
  Score of_empty_row;
  Score* scores;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    scores[row] = ones_in_both(bits[row], bits[row], bits.words) == 0 ? of_empty_row : 0;
  }
};

// Row n of `to` is row `rows[n]` of `from`. A GPU's thread takes a word, and a CPU's a row.
struct GatherRows {
  WordRows from;
  const RowNumber* rows;
  std::uint64_t* to;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    if constexpr (kOnHost) {
      std::memcpy(to + n * from.words, from[rows[n]], from.words * sizeof *to);
    } else {
      to[n] = from[rows[n / from.words]][n % from.words];
    }
  }
};

inline Buffer<std::uint32_t> weigh_rows(const Device& device, const BitSide& side) {
  auto weights = device.allocate<std::uint32_t>("bits::weights", side.rows);
  device.for_each("bits::weigh", side.rows, WeighRows{side.bits, weights.data()});
  return weights;
}

// `rows` lies on the device.
inline Buffer<std::uint64_t> gather_rows(const Device& device, const WordRows& from, const Array& rows) {
  auto words = device.allocate<std::uint64_t>("bits::gathered_rows", rows.size() * from.words);
  if (words.size() == 0) return words;
  device.for_each("bits::gather", kOnHost ? rows.size() : words.size(),
                  GatherRows{from, rows.data_if<RowNumber>(), words.data()});
  return words;
}

}  // namespace everypair::detail
