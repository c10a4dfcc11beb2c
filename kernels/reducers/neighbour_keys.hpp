// The two forms of a neighbour's key: one word where the score and the row fit it, and else a whole Key.
#pragma once
#include "everypair/kernels/atomics.hpp"
#include "everypair/kernels/reducers/scores.hpp"

namespace everypair::detail {

// A score, and below it a row number. Its top bit is 0.
using NeighbourKey = std::uint64_t;
inline constexpr NeighbourKey kNoNeighbour = ~NeighbourKey{0};

struct PackedKeys {
  using Stored = NeighbourKey;
  static constexpr std::int64_t kWords = 1;

  int row_bits = 32;

  static PackedKeys of(const ScoreScale& scale) {
    if (scale.has_numbers()) return {0};
    return {scale.fraction_bits() <= 30 ? 32 : 62 - scale.fraction_bits()};
  }
  bool hold(std::int64_t rows) const { return row_bits >= 2 && rows <= std::int64_t{1} << row_bits; }

  EVERYPAIR_FUNCTION NeighbourKey key(Score score, RowNumber row) const { return score << row_bits | row; }

  // For kNoNeighbour, a score above every pair's.
  EVERYPAIR_FUNCTION Score score_of(NeighbourKey key) const { return key >> row_bits; }
  EVERYPAIR_FUNCTION RowNumber row_of(NeighbourKey key) const {
    return static_cast<RowNumber>(key & ((NeighbourKey{1} << row_bits) - 1));
  }
  EVERYPAIR_FUNCTION static bool is_free(NeighbourKey key) { return key == kNoNeighbour; }
  EVERYPAIR_FUNCTION static NeighbourKey from_words(const std::uint64_t* words) { return words[0]; }

  // For keys that threads share. One that is `watched` only falls, and `may_beat` and `score_at` need no lock for it.
  EVERYPAIR_FUNCTION static void store(NeighbourKey* place, NeighbourKey key, bool /*watched*/) {
    fresh_store(place, key);
  }
  EVERYPAIR_FUNCTION static NeighbourKey load(const NeighbourKey* place) { return fresh_load(place); }
  EVERYPAIR_FUNCTION static bool may_beat(NeighbourKey key, const NeighbourKey* place) { return key < load(place); }
  EVERYPAIR_FUNCTION Score score_at(const NeighbourKey* place) const { return score_of(load(place)); }
};

// A reader may meet a key half written. The row is written first and read last, so what it sees is never below the key.
struct WideKeys {
  using Stored = Key;
  static constexpr std::int64_t kWords = 2;

  EVERYPAIR_FUNCTION static Key key(Score score, RowNumber row) { return {score, row}; }
  EVERYPAIR_FUNCTION static Score score_of(const Key& key) { return key.score; }
  EVERYPAIR_FUNCTION static RowNumber row_of(const Key& key) { return static_cast<RowNumber>(key.index); }
  EVERYPAIR_FUNCTION static bool is_free(const Key& key) { return (key.score & key.index) == kNoNeighbour; }
  EVERYPAIR_FUNCTION static Key from_words(const std::uint64_t* words) { return {words[0], words[1]}; }

  EVERYPAIR_FUNCTION static void store(Key* place, const Key& key, bool watched) {
    fresh_store(&place->index, key.index);
    if (!watched) return fresh_store(&place->score, key.score);
    release_store(&place->score, key.score);
  }
  EVERYPAIR_FUNCTION static Key load(const Key* place) {
    return {fresh_load(&place->score), fresh_load(&place->index)};
  }
  EVERYPAIR_FUNCTION static bool may_beat(const Key& key, const Key* place) {
    const Score score = score_at(place);
    if (key.score != score) return key.score < score;
    return acquire_load(&place->score) == score && key.index < fresh_load(&place->index);
  }
  EVERYPAIR_FUNCTION static Score score_at(const Key* place) { return fresh_load(&place->score); }
};

}  // namespace everypair::detail
