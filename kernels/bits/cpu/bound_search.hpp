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

#include "everypair/kernels/bits/pairs.hpp"
#include "everypair/kernels/reducers/neighbour_keys.hpp"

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
        pair_cost_(1 + words_compared(pairs) / kWordsForInsertion),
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
  Key spend_on_pairs(std::int64_t& spent, std::int64_t insertions) {
    spent += insertions;
    const bool due = spent >= patience_ && doubled(spent - insertions, spent);
    return due ? for_pairs(spent / (2 * pair_cost_)) : kNone;
  }

 private:
  static constexpr Key kNone{~Score{0}, ~std::uint64_t{0}};
  static constexpr std::int64_t kLeastSample = 16;
  static constexpr std::int64_t kWordsForInsertion = 16;  // comparing this many takes as long as one

  // A similarity counts the bits in both rows as well as those that differ, and then divides.
  static std::int64_t words_compared(const BitPairs& pairs) {
    return pairs.input.bits.words * (pairs.scale.has_fractions() ? 3 : 1) + pairs.input.known.words;
  }

  bool doubled(std::int64_t before, std::int64_t after) const {
    const auto times = [&](std::int64_t spent) {
      return std::bit_width(static_cast<std::uint64_t>(spent / patience_));
    };
    return times(before) != times(after);
  }

  static bool is_none(const Key& key) { return key.score == kNone.score; }

  // Where the pair fails the limit, its key is above those of all that pass.
  Key key(std::int64_t i, std::int64_t j) const {
    if ((pairs_.one_set && i == j) || !pairs_.admits(i, j)) return kNone;
    return {pairs_.score(i, pairs_.overlap(i, j)), static_cast<std::uint64_t>(j)};
  }

  // Leaves the keys of every `stride`-th column in `keys_`. Returns the best key that it met.
  Key nearest(std::int64_t row, std::int64_t stride) {
    keys_.clear();
    for (std::int64_t j = 0; j < pairs_.input.rows; j += stride) keys_.push_back(key(row, j));
    Key best = *std::min_element(keys_.begin(), keys_.end());
    const auto look_round = [&](std::int64_t centre, std::int64_t step) {
      if (centre >= step) best = std::min(best, key(row, centre - step));
      if (centre + step < pairs_.input.rows) best = std::min(best, key(row, centre + step));
    };
    if (pairs_.one_set) look_round(row, 1);
    for (std::int64_t step = stride; step > 1 && !is_none(best);) {
      step = ceil_div(step, 2);
      look_round(j_of(best.index), step);
    }
    return best;
  }

  // Cuts `keys_` back to the best K, and returns the last of those.
  Key keep_best() {
    if (std::ssize(keys_) < k_) return kNone;
    std::nth_element(keys_.begin(), keys_.begin() + (k_ - 1), keys_.end());
    keys_.resize(k_);
    return keys_.back();
  }

  static std::int64_t window_start(std::int64_t centre, std::int64_t size, std::int64_t rows) {
    return std::clamp<std::int64_t>(centre - size / 2, 0, rows - size);
  }

  __attribute__((noinline)) NeighbourKey for_row(std::int64_t row, std::int64_t spent) {
    if (!drifts_) ++order_.searches;
    drifts_ = order_.drifts(pairs_);
    const std::int64_t stride = ceil_div(pairs_.input.rows, kLeastSample + spent / (8 * pair_cost_));
    const Key best = nearest(row, stride);
    if (is_none(best)) return kNoNeighbour;
    const std::int64_t first = window_start(j_of(best.index), window_, pairs_.input.rows);
    for (std::int64_t j = first; j < first + window_; ++j) {
      if (j % stride != 0) keys_.push_back(key(row, j));
    }
    const Key last = keep_best();
    return is_none(last) ? kNoNeighbour : PackedKeys::of(pairs_.scale).key(last.score, j_of(last.index)) + 1;
  }

  // From a square of about `effort` pairs round the nearest that a sample of the rows finds.
  Key for_pairs(std::int64_t effort) {
    constexpr std::int64_t kSample = 64;
    const std::int64_t rows = pairs_.queries.rows;
    const std::int64_t columns = pairs_.input.rows;
    const auto of_pair = [](std::int64_t i, const Key& found) {
      return Key{found.score, pair_index(static_cast<RowNumber>(i), j_of(found.index))};
    };
    Key best = kNone;
    for (std::int64_t n = 0; n <= kSample; ++n) {
      const std::int64_t i = (rows - 1) * n / kSample;
      best = std::min(best, of_pair(i, nearest(i, ceil_div(columns, kSample))));
    }
    RowNumber best_i = i_of(best.index);
    RowNumber best_j = j_of(best.index);
    if (pairs_.one_set && best_j < best_i) std::swap(best_i, best_j);
    const std::int64_t height = std::min<std::int64_t>(std::llround(std::sqrt(effort)) + 1, rows);
    const std::int64_t width = std::min(effort / height + 1, columns);
    const std::int64_t top = window_start(best_i, height, rows);
    const std::int64_t left = window_start(best_j, width, columns);
    Key last = kNone;
    keys_.clear();
    for (std::int64_t i = top; i < top + height; ++i) {
      for (std::int64_t j = pairs_.one_set ? std::max(left, i + 1) : left; j < left + width; ++j) {
        if (const Key found = of_pair(i, key(i, j)); found < last) keys_.push_back(found);
        if (std::ssize(keys_) > 2 * k_ + kSample) last = keep_best();
      }
    }
    last = keep_best();
    return is_none(last) ? kNone : Key{last.score, last.index + 1};
  }

  const BitPairs& pairs_;
  RowOrder& order_;
  bool drifts_;
  std::int64_t k_;
  std::int64_t window_;
  std::int64_t pair_cost_;  // in insertions
  std::int64_t patience_;
  std::vector<Key> keys_;
};

}  // namespace everypair::detail::cpu_bits
