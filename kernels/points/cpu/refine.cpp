// The exact values of scattered pairs. A pair's terms come from vectors along its rows, but must be added one by one,
// so several pairs' sums go side by side. Bound by those additions, and by fetching the rows.
#include <algorithm>

#include "everypair/exec/threads.hpp"
#include "everypair/kernels/points/candidate_lists.hpp"
#include "everypair/kernels/points/cpu/exact.hpp"

namespace everypair::detail::points {
namespace {

class PairGroup {
 public:
  explicit PairGroup(const RefinePass& pass) : pass_(pass) {}

  void add(const Survivor& survivor) {
    held_[count_] = {pass_.pairs.queries.row_at(survivor.row), pass_.pairs.input.row_at(survivor.column), survivor.use};
    if (++count_ == 2 * kPairs) offer_first();
  }

  void finish() {
    while (count_ > 0) offer_first();
  }

 private:
  static constexpr int kPairs = 8;  // are computed together, while the rows of as many more are fetched
  static constexpr int kDepth = 128;

  void offer_first() {
    const int count = std::min(count_, kPairs);
    double sums[kPairs] = {};
    pass_.pairs.with_rule([&](auto rule) { add_up(rule, count, sums); });
    for (int n = 0; n < count; ++n) pass_.offer(held_[n].i, held_[n].j, held_[n].use, sums[n]);
    std::copy_n(held_ + kPairs, kPairs, held_);
    count_ -= count;
  }

  void prefetch(const Side& side, RowNumber row, std::int64_t first, int depth) const {
    side.with_values([&](const auto* values) {
      const auto* const from = values + row * pass_.pairs.dimensions + first;
      for (std::size_t k = 0; k < static_cast<std::size_t>(depth); k += 64 / sizeof *values)
        __builtin_prefetch(from + k, 0, 2);
    });
  }

  template <class Rule>
  void add_up(Rule rule, int count, double (&sums)[kPairs]) {
    const Pairs& pairs = pass_.pairs;
    for (std::int64_t first = 0; first < pairs.dimensions; first += kDepth) {
      const auto depth = static_cast<int>(lesser(kDepth, pairs.dimensions - first));
      double row[kDepth];
      for (int n = 0; n < count; ++n) {
        if (const int later = n + kPairs; later < count_) {
          if (held_[later].i != held_[later - 1].i) prefetch(pairs.queries, held_[later].i, first, depth);
          prefetch(pairs.input, held_[later].j, first, depth);
        }
        if (n == 0 || held_[n].i != held_[n - 1].i)
          read_row(pairs.queries, pairs.dimensions, held_[n].i, first, depth, row);
        read_row(pairs.input, pairs.dimensions, held_[n].j, first, depth, terms_[n]);
        for (int k = 0; k < depth; ++k) terms_[n][k] = rule.term(row[k], terms_[n][k]);
      }
      for (int k = 0; k < depth; ++k) {
#pragma GCC unroll 8
        for (int n = 0; n < kPairs; ++n) sums[n] = rule.add(sums[n], terms_[n][k]);
      }
    }
  }

  struct Held {
    RowNumber i;
    RowNumber j;
    std::uint32_t use;
  };

  const RefinePass& pass_;
  int count_ = 0;
  Held held_[2 * kPairs] = {};
  alignas(64) double terms_[kPairs][kDepth] = {};
};

}  // namespace

void refine_on_cpu(const Device& device, const RefinePass& pass) {
  constexpr std::int64_t kRun = 512;
  const Survivors& survivors = pass.survivors;
  const std::int64_t runs = ceil_div(survivors.longest, kRun);
  on_threads(device, "points::refine", survivors.segments * runs, [&](const auto& next) {
    PairGroup group(pass);
    for (std::int64_t n = next(); n < survivors.segments * runs && !pass.reducer.overflowed(); n = next()) {
      const Survivor* const segment = survivors.entries + n / runs * survivors.capacity;
      const std::int64_t end = lesser((n % runs + 1) * kRun, survivors.count(n / runs));
      for (std::int64_t slot = n % runs * kRun; slot < end; ++slot) {
        if (segment[slot].use != Survivor::kNone) group.add(segment[slot]);
      }
    }
    group.finish();
  });
}

// First the candidates that set a row's threshold. Their exact values then rule out about half of the rest.
void refine_lists_on_cpu(const Device& device, const TightenThresholds& pass, const AnyReducer& reducer) {
  constexpr std::int64_t kRun = 32;
  const CandidateLists& lists = pass.lists;
  const RefinePass refining{pass.pairs, reducer, {}};
  on_threads(device, "points::refine_lists", ceil_div(lists.rows, kRun), [&](const auto& next) {
    PairGroup group(refining);
    for (std::int64_t first = next() * kRun; first < lists.rows; first = next() * kRun) {
      for (const bool sets_threshold : {true, false}) {
        for (std::int64_t row = first; row < lesser(first + kRun, lists.rows); ++row) {
          const float threshold = lists.thresholds[row];
          const float tighter = pass.by_exact_list(row, threshold);
          for (std::int64_t slot = 0; slot < lists.counts[row]; ++slot) {
            const auto [least, column] = lists.entry(row, slot);
            if (least > tighter || (pass.most_cost(pass.width_of(row), least, column) <= threshold) != sets_threshold)
              continue;
            group.add({static_cast<std::uint32_t>(row), column, 0, Survivor::kForRow});
          }
        }
        group.finish();
      }
    }
  });
}

}  // namespace everypair::detail::points
