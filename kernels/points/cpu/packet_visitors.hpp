// What the reducers that go by a fixed bound make of a packet's traversal. Each is made once for a thread, with that
// bound, and `run` for each packet.
#pragma once
#include <cstring>
#include <utility>
#include <vector>

#include "everypair/kernels/points/cpu/packet.hpp"

namespace everypair::detail::points {

class PacketVisitor {
 public:
  static constexpr bool kNearestFirst = false;
  static constexpr bool kUsesMost = true;

  PacketVisitor(const TreePass& pass, Packet& packet, double bound) : pass_(pass), packet_(packet), bound_(bound) {}

  // Returns the pairs that it evaluated besides the packet's.
  static std::uint64_t finish() { return 0; }

 protected:
  static constexpr int kLanes = Packet::kLanes;
  static constexpr int kPoints = BoxTree::kLeafRows;
  using Counts = Doubles::Mask::Vector;

  // In each lane. `count` is a multiple of four.
  EVERYPAIR_FUNCTION static Counts count_below(const Doubles* sums, int count, Doubles bound) {
    Counts even{};
    Counts odd{};
    for (int n = 0; n < count; n += 4) {
      even -= (sums[n] < bound).vector + (sums[n + 2] < bound).vector;
      odd -= (sums[n + 1] < bound).vector + (sums[n + 3] < bound).vector;
    }
    return even + odd;
  }

  bool passes_whole(const Node& node) const { return node.most < bound_ && !pass_.pairs.skips.any; }

  const TreePass& pass_;
  Packet& packet_;
  double bound_;
};

// A query owns its count. A node that lies within the limit counts whole.
class PacketCounts : public PacketVisitor {
 public:
  using PacketVisitor::PacketVisitor;

  void run() {
    for (int query = 0; query < packet_.count(); ++query) __builtin_prefetch(&count_of(query), 1);
    whole_ = 0;
    std::ranges::fill(counts_, Counts{});
    packet_.walk(*this, bound_, false);
    for (int query = 0; query < packet_.count(); ++query) {
      count_of(query) += static_cast<std::uint32_t>(whole_ + counts_[query / kLanes][query % kLanes]);
    }
  }

  bool opens(const Node& node) {
    if (passes_whole(node)) whole_ += pass_.tree.rows_in(node.level, node.number);
    return !passes_whole(node);
  }

  void meet(const Node& leaf, unsigned vectors) {
    for (; vectors != 0; vectors &= vectors - 1) {
      Doubles sums[kPoints];
      packet_.compute(std::countr_zero(vectors), leaf.number, sums);
      counts_[std::countr_zero(vectors)] += count_below(sums, kPoints, bound_);
    }
  }

 private:
  std::uint32_t& count_of(int query) const { return pass_.reducer.counts.counts[packet_.row(query)]; }

  std::int64_t whole_ = 0;
  Counts counts_[Packet::kVectors] = {};
};

// A node that lies within one bin counts whole. Where a leaf spans few bins, vectors count the sums below each edge,
// from the highest down, and else each sum is looked up.
class PacketBins : public PacketVisitor {
 public:
  PacketBins(const TreePass& pass, Packet& packet, double bound)
      : PacketVisitor(pass, packet, bound), table_(*pass.bin_table), counts_(kLanes * (table_.bins() + 2)) {}

  void run() { packet_.walk(*this, bound_, pass_.pairs.one_set); }

  bool opens(const Node& node) {
    if (node.most < table_.end_of(0)) return false;
    if (!passes_whole(node)) return true;
    const int slot = table_.slot_of(node.most);
    if (node.least < table_.end_of(slot - 1)) return true;
    count_of(slot) += packet_.count() * pass_.tree.rows_in(node.level, node.number);
    return false;
  }

  void meet(const Node& leaf, unsigned vectors) {
    Doubles sums[Packet::kVectors * kPoints];
    int count = 0;
    for (; vectors != 0; vectors &= vectors - 1, count += kPoints) {
      packet_.compute(std::countr_zero(vectors), leaf.number, sums + count);
    }
    const int lowest = table_.slot_of(leaf.least);
    int slot = leaf.most < bound_ ? table_.slot_of(leaf.most) : table_.bins();
    // Most pairs lie in the upper half of the range of distances.
    if (slot - std::max(lowest, table_.slot_of(table_.end_of(slot) / 4)) > 2 * kLanes) return look_up(sums, count);
    std::int64_t left = all_below(sums, count, slot);
    for (; slot > lowest && left > 0; --slot) {
      const std::int64_t lower = all_below(sums, count, slot - 1);
      count_of(slot) += left - lower;
      left = lower;
    }
    count_of(slot) += left;
  }

  std::uint64_t finish() {
    for (int bin = 0; bin < table_.bins(); ++bin) {
      std::uint64_t pairs = 0;
      for (int lane = 0; lane < kLanes; ++lane) pairs += count_of(bin + 1, lane);
      if (pairs > 0) Kokkos::atomic_add(pass_.reducer.bins.counts + bin, pairs);
    }
    return 0;
  }

 private:
  // Each lane has its own, so that an addition seldom waits for the one before.
  std::uint64_t& count_of(int slot, int lane = 0) { return counts_[slot * kLanes + lane]; }

  std::int64_t all_below(const Doubles* sums, int count, int slot) const {
    const Counts lanes = count_below(sums, count, table_.end_of(slot));
    std::int64_t all = 0;
    for (int lane = 0; lane < kLanes; ++lane) all += lanes[lane];
    return all;
  }

  __attribute__((noinline)) void look_up(const Doubles* sums, int count) {
    double passing[Packet::kQueries * kPoints];
    double* end = passing;
    const double bound = bound_;
    for (int n = 0; n < count; ++n) {
      EVERYPAIR_UNROLLED
      for (int lane = 0; lane < kLanes; ++lane) {
        *end = sums[n][lane];
        end += *end < bound ? 1 : 0;
      }
    }
    const BinTable::Lookup lookup = table_.lookup();
    std::uint64_t* const counts = counts_.data();
    for (std::size_t n = 0; passing + n < end; ++n) ++counts[lookup.slot_of(passing[n]) * kLanes + n % kLanes];
  }

  const BinTable& table_;
  std::vector<std::uint64_t> counts_;
};

// Hands on each query's hits together, and for a patch in the order of j, unless they are very many.
class PacketHits : public PacketVisitor {
 public:
  static constexpr bool kUsesMost = false;
  using PacketVisitor::PacketVisitor;

  void run() {
    if (pass_.reducer.overflowed()) return;
    const Patch& patch = pass_.reducer.hits.rule.patch;
    for (int query = 0; pass_.by_patch && query < Packet::kQueries; ++query) {
      first_columns_[query] =
          static_cast<double>(patch.first_column_of(packet_.row(std::min(query, packet_.count() - 1))));
    }
    least_first_column_ = *std::ranges::min_element(first_columns_);
    packet_.walk(*this, bound_, pass_.pairs.one_set && !pass_.by_patch);
    hand_on();
  }

  bool opens(const Node& node) const {
    return node.level == 0 ? last_row_of(node) >= least_first_column_ : !pass_.reducer.overflowed();
  }

  void meet(const Node& leaf, unsigned vectors) {
    const RowNumber* const rows = pass_.tree.leaf_rows + leaf.number * kPoints;
    double columns[kPoints];
    for (int n = 0; n < kPoints; ++n) columns[n] = static_cast<std::int32_t>(rows[n]);
    const Doubles last = last_row_of(leaf);
    const Doubles bound = bound_;
    for (; vectors != 0; vectors &= vectors - 1) {
      const int first_query = std::countr_zero(vectors) * kLanes;
      const Doubles first = Doubles::load(first_columns_ + first_query);
      if (!math::any(first <= last)) continue;
      Doubles sums[kPoints];
      packet_.compute(std::countr_zero(vectors), leaf.number, sums);
      Packet::each_passing([&](int n) { return (sums[n] < bound) & (first <= Doubles(columns[n])); },
                           [&](int lane, int n) {
                             const int query = first_query + lane;
                             const std::uint32_t count = counts_[query]++;
                             rows_[query][count] = static_cast<std::int32_t>(rows[n]);
                             sums_[query][count] = sums[n][lane];
                           });
    }
    std::uint32_t most = 0;
    for (const std::uint32_t count : counts_) most = std::max(most, count);
    if (most > kRoom - kPoints) hand_on();
  }

 private:
  static constexpr int kRoom = 256;  // for each query
  using Integers = Lanes<float>::Mask::Vector;
  static constexpr int kIntegers = Lanes<float>::kCount;

  double last_row_of(const Node& leaf) const {
    RowNumber last = 0;
    for (int n = 0; n < kPoints; ++n) last = std::max(last, pass_.tree.row_at(leaf.number * kPoints + n));
    return last;
  }

  void hand_on() {
    const Distance distance = pass_.pairs.distance();
    const Hits& hits = pass_.reducer.hits;
    const bool has_all_columns = hits.rule.patch.end_column == pass_.tree.rows;
    Hit* next = found_.data();
    for (int query = 0; query < packet_.count(); ++query) {
      const auto count = static_cast<int>(std::exchange(counts_[query], 0));
      double* const values = sums_[query];
      for (int n = 0; n < count; n += kLanes) distance.value_of(Doubles::load(values + n)).store(values + n);
      const RowNumber i = packet_.row(query);
      if (pass_.by_patch && has_all_columns) {
        place_by_rank(i, rows_[query], values, count, next);
        next += count;
        continue;
      }
      for (int n = 0; n < count; ++n) {
        const auto j = static_cast<RowNumber>(rows_[query][n]);
        *next = pass_.pairs.one_set && j < i ? Hit{j, i, values[n]} : Hit{i, j, values[n]};
        next += hits.rule.wants(*next) ? 1 : 0;
      }
    }
    if (next > found_.data()) hits.append(found_.data(), next - found_.data());
  }

  static void place_by_rank(RowNumber i, const std::int32_t* rows, const double* values, int count, Hit* to) {
    std::int32_t ranks[kRoom];
    for (int first = 0; first < count; first += kIntegers) {
      Integers own;
      Integers lower{};
      std::memcpy(&own, rows + first, sizeof own);
      for (int n = 0; n < count; ++n) lower -= rows[n] < own;
      std::memcpy(ranks + first, &lower, sizeof lower);
    }
    for (int n = 0; n < count; ++n) to[ranks[n]] = {i, static_cast<RowNumber>(rows[n]), values[n]};
  }

  double first_columns_[Packet::kQueries] = {};  // no lower row is a query's partner
  double least_first_column_ = 0;
  std::uint32_t counts_[Packet::kQueries] = {};
  std::int32_t rows_[Packet::kQueries][kRoom + kIntegers] =
      {};  // padded, so that queries use different sets of a cache
  double sums_[Packet::kQueries][kRoom + kLanes] = {};
  std::vector<Hit> found_ = std::vector<Hit>(Packet::kQueries * kRoom);
};

// For the reducers that take pairs one by one. The points of a node that is no wider than the limit are united by their
// own queries, so a forest needs only one pair with it.
class PacketPairs : public PacketVisitor {
 public:
  using PacketVisitor::PacketVisitor;

  void run() {
    if (pass_.reducer.overflowed()) return;
    least_row_ = packet_.row(0);
    for (int query = 1; query < packet_.count(); ++query) least_row_ = std::min(least_row_, packet_.row(query));
    packet_.walk(*this, bound_, pass_.pairs.one_set);
  }

  bool opens(const Node& node) const {
    const AnyReducer& reducer = pass_.reducer;
    const RowNumber j = pass_.tree.least_row(node.level, node.number);
    if (reducer.kind == AnyReducer::Kind::best) {
      const bool swaps = pass_.pairs.one_set && j < least_row_;
      const Key least{score_of_number(pass_.pairs.distance().value_of(node.least)),
                      swaps ? pair_index(j, least_row_) : pair_index(least_row_, j)};
      return least < reducer.best.rule.bound && !reducer.overflowed();
    }
    if (!passes_whole(node) || !is_united(node)) return true;
    for (int query = 0; query < packet_.count(); ++query) reducer.forest.unite(packet_.row(query), j);
    return false;
  }

  void meet(const Node& leaf, unsigned vectors) {
    const bool needs_one = leaf.most < kNoSum && is_united(leaf);
    for (; vectors != 0; vectors &= vectors - 1) {
      const int vector = std::countr_zero(vectors);
      Doubles sums[kPoints];
      packet_.compute(vector, leaf.number, sums);
      if (needs_one) {
        for (int n = 1; n < kPoints; ++n) sums[0] = math::min(sums[0], std::exchange(sums[n], kNoSum));
      }
      Packet::each_passing([&](int n) { return sums[n] < Doubles(bound_); },
                           [&](int lane, int n) {
                             take(packet_.row(vector * kLanes + lane), pass_.tree.row_at(leaf.number * kPoints + n),
                                  sums[n][lane]);
                           });
    }
  }

 private:
  bool is_united(const Node& node) const {
    return pass_.reducer.kind == AnyReducer::Kind::forest && !pass_.pairs.skips.any &&
           pass_.tree.most_sum_within(pass_.pairs.distance(), node.level, node.number) < bound_;
  }

  void take(RowNumber i, RowNumber j, double sum) const {
    if (pass_.reducer.kind == AnyReducer::Kind::forest) return void(pass_.reducer.forest.unite(i, j));
    if (pass_.pairs.one_set && j < i) std::swap(i, j);
    pass_.pairs.offer(pass_.reducer, i, j, pass_.pairs.distance().value_of(sum), pass_.pairs.one_set);
  }

  RowNumber least_row_ = 0;
};

}  // namespace everypair::detail::points
