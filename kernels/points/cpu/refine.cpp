// The exact values of scattered pairs. A pair's terms come from vectors along its rows, but must be added one by one,
// so several pairs' sums go side by side. Bound by those additions, and by fetching the rows.
#include "everypair/exec/threads.hpp"
#include "everypair/kernels/points/cpu/exact.hpp"

namespace everypair::detail::points {
namespace {

class PairGroup {
 public:
  explicit PairGroup(const RefinePass& pass) : pass_(pass) {}

  void add(const Survivor& survivor) {
    held_[count_] = {pass_.pairs.queries.row_at(survivor.row), pass_.pairs.input.row_at(survivor.column), survivor.use};
    if (++count_ == kPairs) finish();
  }

  void finish() {
    double sums[kPairs] = {};
    if (count_ > 0) pass_.pairs.with_rule([&](auto rule) { add_up(rule, sums); });
    for (int n = 0; n < count_; ++n) pass_.offer(held_[n].i, held_[n].j, held_[n].use, sums[n]);
    count_ = 0;
  }

 private:
  static constexpr int kPairs = 8;
  static constexpr int kDepth = 128;

  template <class Rule>
  void add_up(Rule rule, double (&sums)[kPairs]) {
    const Pairs& pairs = pass_.pairs;
    for (std::int64_t first = 0; first < pairs.dimensions; first += kDepth) {
      const auto depth = static_cast<int>(lesser(kDepth, pairs.dimensions - first));
      double row[kDepth];
      for (int n = 0; n < count_; ++n) {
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
  Held held_[kPairs] = {};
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

}  // namespace everypair::detail::points
