// Kernels on the Views that a library call is given.
#pragma once
#include <Kokkos_Core.hpp>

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

}  // namespace everypair::detail
