// Neighbours where K is large. A heap then costs more than the distances do, since each insertion is a chain of cache
// misses and mispredicted branches. So one piece takes a few rows against all columns, meeting each pair twice: what
// passes a row's gate is piled up, and a full pile is sorted and cut back. Bound by those sorts, which stay short
// because the gate is guessed from the share of the columns seen. A piece that guessed too low is done again.
#pragma once
#include <cmath>
#include <numeric>
#include <vector>

#include "everypair/kernels/bits/cpu/bound_search.hpp"
#include "everypair/kernels/bits/cpu/filter.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail::cpu_bits {

inline constexpr std::int64_t kLongListRows = 32;  // of a piece

// In nanoseconds a row, roughly. Few queries would leave threads and ranks without a piece.
inline bool long_lists_pay(const BitPairs& pairs, std::int64_t k) {
  if (k <= NeighbourLists::kMostFalling || pairs.queries.rows < 2 * kLongListRows) return false;
  const auto columns = static_cast<double>(pairs.input.rows);
  const double insertions = static_cast<double>(k) * (1 + std::log(columns / static_cast<double>(k)));
  const double distances = 0.2 * columns * static_cast<double>(pairs.input.bits.words + pairs.input.known.words);
  return 25 * insertions > distances / (pairs.one_set ? 2 : 8);
}

template <class Distance>
class LongListVisitor {
 public:
  LongListVisitor(const BitPairs& pairs, const NeighbourLists& lists, RowOrder* order)
      : pairs_(pairs),
        lists_(lists),
        filter_(pairs),
        full_(std::min(2 * lists.k + 64, pairs.input.rows)),
        search_(pairs, lists.k, 4 * (lists.k + kFirstPile), *order),
        order_(order),
        guesses_(!order->misleads_guesses) {}

  void begin(const Patch& piece) {
    first_row_ = piece.first_row;
    guessed_wrong_ = false;
    piles_.resize(piece.end_row - piece.first_row);
    for (std::int64_t row = first_row_; row < piece.end_row; ++row) {
      Pile& pile = piles_[row - first_row_];
      pile.keys.resize(full_ + kBlock);
      pile.size = 0;
      pile.full = guesses_ ? std::min(kFirstPile, full_) : full_;
      pile.guess = kNoGuess;
      pile.gate = filter_.gate(pairs_.max_score + 1);
      pile.spent = 0;
      spend(row, pile, 0);
    }
    spare_.resize(full_ + kBlock);
  }

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    Pile& pile = piles_[run.row - first_row_];
    const Columns columns = filter_.passing(run, [gate = pile.gate](int) { return gate; });
    if (columns.any()) pile_up(run, columns, pile);
  }

  // No other piece has these rows, so their lists are still empty.
  void end() {
    for (Pile& pile : piles_) {
      cut(pile);
      guessed_wrong_ |= pile.guess != kNoGuess && (pile.size < lists_.k || score_at(pile, pile.size - 1) > pile.guess);
    }
    if (guessed_wrong_ && order_->drifts(pairs_)) order_->misleads_guesses = true;
    // Columns that are not in a random order would mislead the next piece too.
    guesses_ = guesses_ && !guessed_wrong_;
    if (guessed_wrong_) return;
    NeighbourKey* list_end = lists_.keys + first_row_ * lists_.k;
    for (const Pile& pile : piles_) {
      list_end += lists_.k;
      std::reverse_copy(pile.keys.data(), pile.keys.data() + pile.size, list_end - pile.size);
    }
  }

  // Then the last piece must come again, and is done without guesses.
  bool guessed_wrong() const { return guessed_wrong_; }

 private:
  static constexpr std::int64_t kFirstPile = 128;
  static constexpr std::int64_t kPileGrowth = 6;
  static constexpr Score kNoGuess = ~Score{0};

  struct Pile {
    std::vector<NeighbourKey> keys;  // equal scores stand in the order of their rows
    std::int64_t size = 0;
    std::int64_t full = 0;
    std::int64_t spent = 0;  // see BoundSearch
    Score guess = kNoGuess;  // higher scores may be missing
    Distance gate = 0;
  };

  Score score_at(const Pile& pile, std::int64_t place) const { return pairs_.scale.score_of(pile.keys[place]); }

  __attribute__((noinline)) void pile_up(const Run<Distance>& run, Columns columns, Pile& pile) {
    if (const std::int64_t own = run.row - run.first; pairs_.one_set && 0 <= own && own < kBlock) {
      columns.words[own / 64] &= ~(std::uint64_t{1} << own % 64);
    }
    if (pairs_.min_sites > 0 || pairs_.min_similarity.numerator > 0) filter_.confirm(run, columns);
    const ScoreScale scale = pairs_.scale;
    const std::int64_t first = run.first;
    NeighbourKey* next = pile.keys.data() + pile.size;
    columns.each([&](int k) { *next++ = scale.key(scale.score(run.overlap(k)), first + k); });
    spend(run.row, pile, next - pile.keys.data() - pile.size);
    pile.size = next - pile.keys.data();
    if (pile.size < pile.full) return;
    cut(pile);
    // The columns to come lose a tie.
    if (pile.size == lists_.k) pile.gate = std::min(pile.gate, filter_.gate(score_at(pile, pile.size - 1)));
    if (guesses_) guess(pile, run.first + run.to);
    pile.full = std::min(kPileGrowth * pile.size, full_);
  }

  void spend(std::int64_t row, Pile& pile, std::int64_t insertions) {
    const NeighbourKey bound = search_.spend(row, pile.spent, insertions);
    if (bound != kNoNeighbour) pile.gate = std::min(pile.gate, filter_.gate(pairs_.scale.score_of(bound) + 1));
  }

  // Of the K nearest, the columns seen hold their share, and hardly ever four standard deviations more.
  void guess(Pile& pile, std::int64_t seen) {
    const double share = static_cast<double>(lists_.k * seen) / static_cast<double>(pairs_.input.rows);
    auto end = static_cast<std::int64_t>(share + 4 * std::sqrt(share)) + 5;
    if (end >= pile.size) return;
    pile.guess = std::min(pile.guess, score_at(pile, end));
    while (end < pile.size && score_at(pile, end) <= pile.guess) ++end;
    pile.size = end;
    pile.gate = std::min(pile.gate, filter_.gate(pile.guess + 1));
  }

  // Sorts stably by the digits of the scores in which any two differ, and keeps the first K.
  void cut(Pile& pile) {
    constexpr int kDigitBits = 8;
    const std::int64_t size = pile.size;
    NeighbourKey differing = 0;
    for (std::int64_t n = 1; n < size; ++n) differing |= pile.keys[n] ^ pile.keys[0];
    for (int shift = pairs_.scale.row_bits(); shift < 64 && differing >> shift != 0; shift += kDigitBits) {
      const NeighbourKey* const from = pile.keys.data();
      NeighbourKey* const to = spare_.data();
      std::array<std::uint32_t, 1 << kDigitBits> places{};
      for (std::int64_t n = 0; n < size; ++n) ++places[static_cast<std::uint8_t>(from[n] >> shift)];
      std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
      for (std::int64_t n = 0; n < size; ++n) to[places[static_cast<std::uint8_t>(from[n] >> shift)]++] = from[n];
      pile.keys.swap(spare_);
    }
    pile.size = std::min(size, lists_.k);
  }

  const BitPairs& pairs_;
  NeighbourLists lists_;
  Filter<Distance> filter_;
  std::int64_t full_;
  BoundSearch search_;
  RowOrder* order_;
  bool guesses_;
  std::int64_t first_row_ = 0;
  bool guessed_wrong_ = false;
  std::vector<Pile> piles_;
  std::vector<NeighbourKey> spare_;
};

}  // namespace everypair::detail::cpu_bits
