// Neighbours where K is small. In one set each pair feeds both rows' lists, so columns have thresholds too.
//
// Bound by the distances, as long as an insertion is cheap. One at a time, each would wait for a lock and for cache
// lines that another core wrote last. So offers are queued, and a queue goes in under one lock with its lines fetched
// together.
//
// A heap without branches is no quicker. Queueing the runs that pass without a branch is 5% slower, for each run's
// place then waits for the last one's test.
#pragma once
#include <atomic>
#include <mutex>
#include <numeric>
#include <span>
#include <utility>

#include "everypair/kernels/bits/cpu/bound_search.hpp"
#include "everypair/kernels/bits/cpu/filter.hpp"
#include "everypair/kernels/reducers/neighbour_lists.hpp"

namespace everypair::detail::cpu_bits {

// Rows that share a lock. The rows of a piece lie within one such run, and so do the columns of a block.
inline constexpr int kLockedRows = 512;
static_assert(kLockedRows % kBlock == 0);

struct SpinLock {
  std::atomic_ref<int> held;

  void lock() const {
    while (held.exchange(1, std::memory_order_acquire) != 0) {
      while (held.load(std::memory_order_relaxed) != 0) {
      }
    }
  }
  void unlock() const { held.store(0, std::memory_order_release); }
};

// What the threads know of each row's list. It is denser than the lists, and still holds after they were emptied into
// another rank's.
struct ListHistory {
  NeighbourKey* bounds;  // the lowest key to beat that any thread has seen
  std::uint32_t* insertions;
  RowOrder* order;
};

// Four standard deviations above the mean, for columns in a random order.
inline std::int64_t usual_insertions(const BitPairs& pairs, std::int64_t k) {
  const double mean =
      static_cast<double>(k) * (1 + std::log(static_cast<double>(pairs.input.rows) / static_cast<double>(k)));
  return std::llround(mean + 4 * std::sqrt(mean));
}

// A thread's view of the lists of some rows that share a lock, and the offers that it has yet to make to them.
template <class Distance>
class OfferQueue {
 public:
  OfferQueue(const BitPairs& pairs, const PackedLists& lists, const ListHistory& history)
      : lists_(lists),
        history_(history),
        to_threshold_{lists.form, pairs.max_score, Filter<Distance>(pairs)},
        search_(pairs, lists.k, usual_insertions(pairs, lists.k), *history.order) {}

  // The queue must be empty. Only rows from `next` on will be offered.
  void watch(std::int64_t first, std::int64_t count, std::int64_t next) {
    first_ = first;
    std::fill_n(offered_.begin(), count, 0);
    for (std::int64_t place = 0; place < count; ++place) worst_[place] = fresh_load(history_.bounds + first + place);
    const ToThreshold to_threshold = to_threshold_;
    for (std::int64_t place = 0; place < count; ++place) thresholds_[place] = to_threshold(worst_[place], next);
  }

  Distance threshold(std::int64_t place) const { return thresholds_[place]; }
  bool full() const { return size_ >= kFull; }

  EVERYPAIR_FUNCTION void add(std::int64_t place, NeighbourKey key) {
    offers_[size_] = {key, place};
    const bool enters = key < worst_[place];
    size_ += enters ? 1 : 0;
    ++offered_[place];
    // A list that gains nothing must stay with the core that has it.
    const std::array<const NeighbourKey*, 2> either{worst_.data(), lists_.keys + (first_ + place) * lists_.k};
    __builtin_prefetch(either[enters], 1);
    __builtin_prefetch(either[enters] + std::min<std::int64_t>(lists_.k - 1, 15), 1);
  }

  // `next` is as for `watch`. Each insertion counts as `cost` of them.
  __attribute__((noinline)) void flush(std::int64_t next, std::int64_t cost = 1) {
    if (size_ == 0) return;
    const std::span<const Offer> offers(offers_.data(), size_);
    const PackedLists lists = lists_;
    const ListHistory history = history_;
    SpinLock lock{std::atomic_ref(lists_.locks[first_ / kLockedRows * kLockedRows])};
    const std::lock_guard guard(lock);
    const ToThreshold to_threshold = to_threshold_;
    for (const Offer& offer : offers) {
      const std::int64_t row = first_ + offer.place;
      NeighbourKey worst = history.bounds[row];
      if (offer.key < lists.worst(row)) {
        lists.offer_alone(row, offer.key);
        const std::int64_t of_ties = std::exchange(offered_[offer.place], 0) / kOffersForInsertion;
        worst = std::min(worst, search_.spend(row, history.insertions[row], cost + of_ties));
      }
      // Also after an offer that failed: a list from a checkpoint is far better than its bound.
      worst = std::min(worst, lists.worst(row));
      fresh_store(history.bounds + row, worst);
      worst_[offer.place] = worst;
      thresholds_[offer.place] = to_threshold(worst, next);
    }
    size_ = 0;
  }

 private:
  static constexpr int kFull = 32;               // with room for a run more
  static constexpr int kOffersForInsertion = 8;  // that fail, and take as long as one

  struct Offer {
    NeighbourKey key;
    std::int64_t place;
  };

  // The rows from `next` on lose a tie with an earlier one, which keeps equal rows out.
  struct ToThreshold {
    PackedKeys form;
    Score most;
    Filter<Distance> filter;

    EVERYPAIR_FUNCTION Distance operator()(NeighbourKey worst, std::int64_t next) const {
      return filter.threshold(std::min(form.score_of(worst) + (form.row_of(worst) > next ? 1 : 0), most + 1));
    }
  };

  alignas(64) std::array<Distance, kLockedRows> thresholds_{};
  std::array<NeighbourKey, kLockedRows> worst_{};
  std::array<std::uint16_t, kLockedRows> offered_{};  // since the row's last insertion
  std::array<Offer, kFull + kBlock> offers_{};
  std::int64_t size_ = 0;
  std::int64_t first_ = 0;
  PackedLists lists_;
  ListHistory history_;
  ToThreshold to_threshold_;
  BoundSearch search_;
};

template <class Distance>
class ShortListVisitor {
 public:
  ShortListVisitor(const BitPairs& pairs, const PackedLists& lists, const ListHistory& history)
      : rows_(pairs, lists, history),
        columns_(pairs, lists, history),
        pairs_(pairs),
        filter_(pairs),
        form_(lists.form),
        k_(lists.k) {}

  void begin(const Patch& piece) {
    first_row_ = piece.first_row;
    rows_.watch(first_row_, piece.end_row - first_row_, piece.first_column);
    block_ = -1;
  }

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    if (run.first != block_) enter_block(run);
    const Columns columns = passing(run);
    if (columns.any()) offer_all(run, columns);
  }

  // A row meets the blocks in their order; a column meets the rows of a piece in any.
  void end() {
    rows_.flush(block_ + kBlock);
    columns_.flush(first_row_);
  }

 private:
  static constexpr int kCrowd = 48;          // columns that pass at once
  static constexpr int kSpare = 3;           // of them beyond K, which take less time to offer than to shut out
  static constexpr int kNarrowingCost = 16;  // of finding a crowd's nearest, in insertions

  __attribute__((noinline)) void enter_block(const Run<Distance>& run) {
    end();
    if (pairs_.one_set) columns_.watch(run.first, run.to, first_row_);
    block_ = run.first;
  }

  EVERYPAIR_FUNCTION Columns passing(const Run<Distance>& run) const {
    const Distance threshold = rows_.threshold(run.row - first_row_);
    return filter_.passing(run, [&](int k) { return std::max(threshold, columns_.threshold(k)); });
  }

  EVERYPAIR_FUNCTION void offer(const Run<Distance>& run, const Columns& columns) {
    const bool admits_all = pairs_.admits_all();
    with_scores(pairs_, run, [&](const auto scores) {
      columns.each([&](int k) {
        const std::int64_t j = run.first + k;
        const Score score = scores.score(k);
        if (score > pairs_.max_score || !(admits_all || pairs_.admits(run.row, j))) return;
        rows_.add(run.row - first_row_, form_.key(score, j));
        columns_.add(k, form_.key(score, run.row));
      });
    });
  }

  __attribute__((noinline)) void offer_all(const Run<Distance>& run, Columns columns) {
    filter_.drop_own_group(run, columns);
    if (columns.count() >= kCrowd) columns = offer_nearest(run);
    offer(run, columns);
    if (rows_.full()) rows_.flush(block_ + kBlock);
    if (columns_.full()) columns_.flush(first_row_);
  }

  // An empty list lets a whole run in. Its nearest columns go first, and shut out most others; returns the rest.
  __attribute__((noinline)) Columns offer_nearest(const Run<Distance>& run) {
    const auto below = [&](Distance threshold) {
      Columns columns = filter_.passing(run, [threshold](int) { return threshold; });
      filter_.drop_own_group(run, columns);
      return columns;
    };
    Distance wide = rows_.threshold(run.row - first_row_);
    if (below(wide).count() < kCrowd) return passing(run);
    for (Distance narrow = 0; wide - narrow > 1;) {
      const Distance middle = std::midpoint(narrow, wide);
      const int count = below(middle).count();
      (count >= k_ ? wide : narrow) = middle;
      if (count >= k_ && count <= k_ + kSpare) break;
    }
    const Columns nearest = below(wide);
    offer(run, nearest);
    rows_.flush(block_, 1 + kNarrowingCost / k_);
    Columns rest = passing(run);
    for (int word = 0; word < Columns::kWords; ++word) rest.words[word] &= ~nearest.words[word];
    return rest;
  }

  OfferQueue<Distance> rows_;
  OfferQueue<Distance> columns_;  // watches nothing, and so takes nothing, where there are queries
  const BitPairs& pairs_;
  Filter<Distance> filter_;
  PackedKeys form_;
  std::int64_t k_;
  std::int64_t first_row_ = 0;
  std::int64_t block_ = -1;
};

}  // namespace everypair::detail::cpu_bits
