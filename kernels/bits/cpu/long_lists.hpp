// Neighbours where K is large. A heap then costs more than the distances do, since each insertion is a chain of cache
// misses and mispredicted branches. So one piece takes a few rows against all columns, meeting each pair twice: what
// passes a row's threshold goes into its candidate buffer, and a full one is sorted and cut back. Bound by those sorts,
// which stay short because the threshold is estimated from the share of the columns seen. A piece whose estimate was
// too low is done again.
#pragma once
#include <cmath>
#include <numeric>
#include <vector>

#include "everypair/kernels/bits/cpu/bound_search.hpp"
#include "everypair/kernels/bits/cpu/filter.hpp"
#include "everypair/kernels/reducers/neighbour_lists.hpp"

namespace everypair::detail::cpu_bits {

inline constexpr std::int64_t kLongListRows = 32;  // of a piece

// In nanoseconds a row, roughly. Few queries would leave threads and ranks without a piece.
inline bool long_lists_pay(const BitPairs& pairs, std::int64_t k) {
  if (k <= kMostDescending || pairs.queries.rows < 2 * kLongListRows) return false;
  const auto columns = static_cast<double>(pairs.input.rows);
  const double insertions = static_cast<double>(k) * (1 + std::log(columns / static_cast<double>(k)));
  const double distances = 0.2 * columns * static_cast<double>(pairs.input.bits.words + pairs.input.known.words);
  return 25 * insertions > distances / (pairs.one_set ? 2 : 8);
}

template <class Distance>
class LongListVisitor {
 public:
  LongListVisitor(const BitPairs& pairs, const PackedLists& lists, RowOrder* order)
      : pairs_(pairs),
        lists_(lists),
        filter_(pairs),
        full_(std::min(2 * lists.k + 64, pairs.input.rows)),
        search_(pairs, lists.k, 4 * (lists.k + kFirstCapacity), *order),
        order_(order),
        estimates_(!order->misleads_estimates) {}

  void begin(const Patch& piece) {
    first_row_ = piece.first_row;
    estimate_failed_ = false;
    buffers_.resize(piece.end_row - piece.first_row);
    for (std::int64_t row = first_row_; row < piece.end_row; ++row) {
      CandidateBuffer& buffer = buffers_[row - first_row_];
      buffer.keys.resize(full_ + kBlock);
      buffer.size = 0;
      buffer.full = estimates_ ? std::min(kFirstCapacity, full_) : full_;
      buffer.estimate = kNoEstimate;
      buffer.threshold = filter_.threshold(pairs_.max_score + 1);
      buffer.spent = 0;
      spend(row, buffer, 0);
    }
    spare_.resize(full_ + kBlock);
  }

  EVERYPAIR_FUNCTION void visit(const Run<Distance>& run) {
    CandidateBuffer& buffer = buffers_[run.row - first_row_];
    const Columns columns = filter_.passing(run, [threshold = buffer.threshold](int) { return threshold; });
    if (columns.any()) collect(run, columns, buffer);
  }

  // No other piece has these rows, so their lists are still empty.
  void end() {
    for (CandidateBuffer& buffer : buffers_) {
      cut(buffer);
      estimate_failed_ |= buffer.estimate != kNoEstimate &&
                          (buffer.size < lists_.k || score_at(buffer, buffer.size - 1) > buffer.estimate);
    }
    if (estimate_failed_ && order_->drifts(pairs_)) order_->misleads_estimates = true;
    // Columns that are not in a random order would mislead the next piece too.
    estimates_ = estimates_ && !estimate_failed_;
    if (estimate_failed_) return;
    NeighbourKey* list_end = lists_.keys + first_row_ * lists_.k;
    for (const CandidateBuffer& buffer : buffers_) {
      list_end += lists_.k;
      std::reverse_copy(buffer.keys.data(), buffer.keys.data() + buffer.size, list_end - buffer.size);
    }
  }

  // Then the last piece must come again, and is done without estimates.
  bool estimate_failed() const { return estimate_failed_; }

 private:
  static constexpr std::int64_t kFirstCapacity = 128;
  static constexpr std::int64_t kBufferGrowth = 6;
  static constexpr Score kNoEstimate = ~Score{0};

  struct CandidateBuffer {
    std::vector<NeighbourKey> keys;  // equal scores stand in the order of their rows
    std::int64_t size = 0;
    std::int64_t full = 0;
    std::int64_t spent = 0;        // see BoundSearch
    Score estimate = kNoEstimate;  // higher scores may be missing
    Distance threshold = 0;
  };

  Score score_at(const CandidateBuffer& buffer, std::int64_t place) const {
    return lists_.form.score_of(buffer.keys[place]);
  }

  __attribute__((noinline)) void collect(const Run<Distance>& run, Columns columns, CandidateBuffer& buffer) {
    if (const std::int64_t own = run.row - run.first; pairs_.one_set && 0 <= own && own < kBlock) {
      columns.words[own / 64] &= ~(std::uint64_t{1} << own % 64);
    }
    if (!pairs_.admits_all() || pairs_.has_limit()) filter_.confirm(run, columns);
    const PackedKeys form = lists_.form;
    const std::int64_t first = run.first;
    NeighbourKey* next = buffer.keys.data() + buffer.size;
    with_scores(pairs_, run, [&](const auto scores) {
      columns.each([&](int k) { *next++ = form.key(scores.score(k), first + k); });
    });
    spend(run.row, buffer, next - buffer.keys.data() - buffer.size);
    buffer.size = next - buffer.keys.data();
    if (buffer.size < buffer.full) return;
    cut(buffer);
    // The columns to come lose a tie.
    if (buffer.size == lists_.k)
      buffer.threshold = std::min(buffer.threshold, filter_.threshold(score_at(buffer, buffer.size - 1)));
    if (estimates_) estimate(buffer, run.first + run.to);
    buffer.full = std::min(kBufferGrowth * buffer.size, full_);
  }

  void spend(std::int64_t row, CandidateBuffer& buffer, std::int64_t insertions) {
    const NeighbourKey bound = search_.spend(row, buffer.spent, insertions);
    if (bound != kNoNeighbour)
      buffer.threshold = std::min(buffer.threshold, filter_.threshold(lists_.form.score_of(bound) + 1));
  }

  // Of the K nearest, the columns seen hold their share, and hardly ever four standard deviations more.
  void estimate(CandidateBuffer& buffer, std::int64_t seen) {
    const double share = static_cast<double>(lists_.k * seen) / static_cast<double>(pairs_.input.rows);
    auto end = static_cast<std::int64_t>(share + 4 * std::sqrt(share)) + 5;
    if (end >= buffer.size) return;
    buffer.estimate = std::min(buffer.estimate, score_at(buffer, end));
    while (end < buffer.size && score_at(buffer, end) <= buffer.estimate) ++end;
    buffer.size = end;
    buffer.threshold = std::min(buffer.threshold, filter_.threshold(buffer.estimate + 1));
  }

  // Sorts stably by the digits of the scores in which any two differ, and keeps the first K.
  void cut(CandidateBuffer& buffer) {
    constexpr int kDigitBits = 8;
    const std::int64_t size = buffer.size;
    NeighbourKey differing = 0;
    for (std::int64_t n = 1; n < size; ++n) differing |= buffer.keys[n] ^ buffer.keys[0];
    for (int shift = lists_.form.row_bits; shift < 64 && differing >> shift != 0; shift += kDigitBits) {
      const NeighbourKey* const from = buffer.keys.data();
      NeighbourKey* const to = spare_.data();
      std::array<std::uint32_t, 1 << kDigitBits> places{};
      for (std::int64_t n = 0; n < size; ++n) ++places[static_cast<std::uint8_t>(from[n] >> shift)];
      std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
      for (std::int64_t n = 0; n < size; ++n) to[places[static_cast<std::uint8_t>(from[n] >> shift)]++] = from[n];
      buffer.keys.swap(spare_);
    }
    buffer.size = std::min(size, lists_.k);
  }

  const BitPairs& pairs_;
  PackedLists lists_;
  Filter<Distance> filter_;
  std::int64_t full_;
  BoundSearch search_;
  RowOrder* order_;
  bool estimates_;
  std::int64_t first_row_ = 0;
  bool estimate_failed_ = false;
  std::vector<CandidateBuffer> buffers_;
  std::vector<NeighbourKey> spare_;
};

}  // namespace everypair::detail::cpu_bits
