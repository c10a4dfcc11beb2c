// The one order of every search: by score, and among equal scores by index.
#pragma once
#include <cstdint>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail {

using RowNumber = std::uint32_t;  // below 2^31

// Lower is better. A source turns its values into scores in any way that keeps their order and loses nothing.
using Score = std::uint64_t;
inline constexpr Score kScoreOfZero = Score{1} << 63;  // among the scores of floating-point numbers

struct alignas(16) Key {
  Score score;
  std::uint64_t index;  // a row, or the `pair_index` of two

  EVERYPAIR_FUNCTION bool operator<(const Key& other) const {
    return score < other.score || (score == other.score && index < other.index);
  }
};

// Ascends with any number but NaN. -0 and 0 have one score, which gives back 0.
EVERYPAIR_FUNCTION Score score_of_number(double number) {
  const auto bits = __builtin_bit_cast(std::uint64_t, number);
  return (bits & kScoreOfZero) != 0 ? 0 - bits : bits | kScoreOfZero;
}
EVERYPAIR_FUNCTION double number_of_score(Score score) {
  return __builtin_bit_cast(double, score >= kScoreOfZero ? score - kScoreOfZero : 0 - score);
}

// Above every key with this score.
EVERYPAIR_FUNCTION Key last_key_at(Score score) { return {score, ~std::uint64_t{0}}; }

// Orders pairs by i, then j.
EVERYPAIR_FUNCTION std::uint64_t pair_index(RowNumber i, RowNumber j) { return std::uint64_t{i} << 32 | j; }
EVERYPAIR_FUNCTION RowNumber i_of(std::uint64_t pair) { return static_cast<RowNumber>(pair >> 32); }
EVERYPAIR_FUNCTION RowNumber j_of(std::uint64_t pair) { return static_cast<RowNumber>(pair); }

}  // namespace everypair::detail
