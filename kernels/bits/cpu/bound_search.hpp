// Finds a certain bound for a search whose candidates keep improving, as they do where the rows are in some order.
//
// In a random order a list of K takes about K ln(N / K) insertions; where each row is nearer than the last, it takes N.
// Once a list has cost more than chance explains, an even sample of the columns, refined by bisection, finds the place
// of the nearest, and the K-th best of the columns round that place bounds the list. Should the insertions go on, the
// search is made again each time that they double, with a sample as large, so no order costs much more than sqrt(K N).
#pragma once
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <vector>

#include "everypair/core/best_k.hpp"
#include "everypair/kernels/bits/pairs.hpp"

namespace everypair::detail::cpu_bits {

// What a job has learnt of the order of its rows.
struct RowOrder {
  std::atomic<std::int64_t> searches = 0;
  std::atomic<bool> misleads_estimates = false;  // of long lists

  // So many rows have needed a search that the others need not wait for theirs.
  bool drifts(const BitPairs& pairs) const { return searches > 16 + pairs.queries.rows / 32; }
};

// One for each thread.
class BoundSearch {
 public:
  // A list that has taken up to `usual` insertions is left alone.
  BoundSearch(const BitPairs& pairs, std::int64_t k, std::int64_t usual, RowOrder& order)
      : pairs_(pairs),
        order_(order),
        drifts_(order.drifts(pairs)),
        k_(k),
        window_(std::min(k + k / 4 + kLeastSample, pairs.input.rows)),
        pair_cost_(1 + (pairs.input.bits.words + pairs.input.known.words) / kWordsForInsertion),
        patience_(std::max(usual, pair_cost_ * (window_ + 2 * kLeastSample))) {}

  // The insertions after which a list is first searched for.
  std::int64_t patience() const { return patience_; }

  // Adds to the insertions that a row has `spent`. Returns a key above K of its neighbours', or kNoNeighbour.
  template <class Count>
  EVERYPAIR_FUNCTION NeighbourKey spend(std::int64_t row, Count& spent, std::int64_t insertions) {
    if (drifts_ && spent == 0) insertions = patience_;
    spent += static_cast<Count>(insertions);
    if (spent < patience_ || !doubled(spent - insertions, spent)) [[likely]]
      return kNoNeighbour;
    return for_row(row, spent);
  }

  // The same for the K nearest of all pairs, with the pairs that were collected as its insertions.
  PairKey spend_on_pairs(std::int64_t& spent, std::int64_t insertions) {
    spent += insertions;
    const bool due = spent >= patience_ && doubled(spent - insertions, spent);
    return due ? for_pairs(spent / (2 * pair_cost_)) : last_pair_at(pairs_.max_score);
  }

 private:
  static constexpr std::int64_t kLeastSample = 16;
  static constexpr std::int64_t kWordsForInsertion = 16;  // comparing this many takes as long as one

  bool doubled(std::int64_t before, std::int64_t after) const {
    const auto times = [&](std::int64_t spent) {
      return std::bit_width(static_cast<std::uint64_t>(spent / patience_));
    };
    return times(before) != times(after);
  }

  // Where the pair fails the limit, its key is above those of all that pass.
  NeighbourKey key(std::int64_t i, std::int64_t j) const {
    if ((pairs_.one_set && i == j) || !pairs_.has_sites(i, j)) return kNoNeighbour;
    return pairs_.scale.key(pairs_.scale.score(pairs_.overlap(i, j)), static_cast<RowNumber>(j));
  }

  // Leaves the keys of every `stride`-th column in `keys_`. Returns the best key that it met.
  NeighbourKey nearest(std::int64_t row, std::int64_t stride) {
    keys_.clear();
    for (std::int64_t j = 0; j < pairs_.input.rows; j += stride) keys_.push_back(key(row, j));
    NeighbourKey best = std::ranges::min(keys_);
    const auto look_round = [&](std::int64_t centre, std::int64_t step) {
      if (centre >= step) best = std::min(best, key(row, centre - step));
      if (centre + step < pairs_.input.rows) best = std::min(best, key(row, centre + step));
    };
    if (pairs_.one_set) look_round(row, 1);
    for (std::int64_t step = stride; step > 1 && best != kNoNeighbour;) {
      step = ceil_div(step, 2);
      look_round(pairs_.scale.row_of(best), step);
    }
    return best;
  }

  static std::int64_t window_start(std::int64_t centre, std::int64_t size, std::int64_t rows) {
    return std::clamp<std::int64_t>(centre - size / 2, 0, rows - size);
  }

  __attribute__((noinline)) NeighbourKey for_row(std::int64_t row, std::int64_t spent) {
    if (!drifts_) ++order_.searches;
    drifts_ = order_.drifts(pairs_);
    const std::int64_t stride = ceil_div(pairs_.input.rows, kLeastSample + spent / (8 * pair_cost_));
    const NeighbourKey best = nearest(row, stride);
    if (best == kNoNeighbour) return kNoNeighbour;
    const std::int64_t first = window_start(pairs_.scale.row_of(best), window_, pairs_.input.rows);
    for (std::int64_t j = first; j < first + window_; ++j) {
      if (j % stride != 0) keys_.push_back(key(row, j));
    }
    if (std::ssize(keys_) < k_) return kNoNeighbour;
    std::nth_element(keys_.begin(), keys_.begin() + (k_ - 1), keys_.end());
    return keys_[k_ - 1] == kNoNeighbour ? kNoNeighbour : keys_[k_ - 1] + 1;
  }

  // From a square of about `effort` pairs round the nearest that a sample of the rows finds.
  PairKey for_pairs(std::int64_t effort) {
    constexpr std::int64_t kSample = 64;
    const std::int64_t rows = pairs_.queries.rows;
    const std::int64_t columns = pairs_.input.rows;
    PairKey best = last_pair_at(~Score{0});
    for (std::int64_t n = 0; n <= kSample; ++n) {
      const auto i = static_cast<RowNumber>((rows - 1) * n / kSample);
      const NeighbourKey found = nearest(i, ceil_div(columns, kSample));
      best = std::min(best, PairKey{pairs_.scale.score_of(found), i, pairs_.scale.row_of(found)});
    }
    if (pairs_.one_set && best.j < best.i) std::swap(best.i, best.j);
    const std::int64_t height = std::min<std::int64_t>(std::llround(std::sqrt(effort)) + 1, rows);
    const std::int64_t width = std::min(effort / height + 1, columns);
    const std::int64_t top = window_start(best.i, height, rows);
    const std::int64_t left = window_start(best.j, width, columns);
    BestK<PairKey> square(k_);
    for (std::int64_t i = top; i < top + height; ++i) {
      for (std::int64_t j = pairs_.one_set ? std::max(left, i + 1) : left; j < left + width; ++j) {
        const NeighbourKey found = key(i, j);
        if (found != kNoNeighbour)
          square.offer({pairs_.scale.score_of(found), static_cast<RowNumber>(i), static_cast<RowNumber>(j)});
      }
    }
    if (!square.last()) return last_pair_at(pairs_.max_score);
    return {square.last()->score, square.last()->i, square.last()->j + 1};
  }

  const BitPairs& pairs_;
  RowOrder& order_;
  bool drifts_;
  std::int64_t k_;
  std::int64_t window_;
  std::int64_t pair_cost_;  // in insertions
  std::int64_t patience_;
  std::vector<NeighbourKey> keys_;
};

}  // namespace everypair::detail::cpu_bits
