// The K nearest of a packet's queries. A candidate is one double: its sum, with its place in the lowest bits. Minima
// and maxima keep each lane's best K + 1 in order, with no branch. The first K are then the answer, unless the dropped
// bits hide a tie with the next. For ties, as on a lattice, the lists get longer, and where that is not enough either,
// or K is large, a query goes through the tree alone.
#pragma once
#include "everypair/kernels/points/cpu/packet.hpp"
#include "everypair/kernels/points/tree/visitors.hpp"

namespace everypair::detail::points {

class PacketNeighbours {
 public:
  static constexpr bool kNearestFirst = true;
  static constexpr bool kUsesMost = false;

  PacketNeighbours(const TreePass& pass, Packet& packet, double bound)
      : pass_(pass),
        packet_(packet),
        alone_(pass, pass.pairs.distance()),
        k_(static_cast<int>(pass.reducer.lists.k)),
        limit_(bound),
        place_bits_(std::bit_ceil(static_cast<std::uint64_t>(pass.tree.rows + BoxTree::kLeafRows)) - 1) {}

  void run() {
    unsigned unsettled = (1U << packet_.count()) - 1;
    if (k_ <= kMostK) unsettled = search_together(unsettled);
    for (; unsettled != 0; unsettled &= unsettled - 1) search_alone(std::countr_zero(unsettled));
  }

  static bool opens(const Node& /*node*/) { return true; }

  void meet(const Node& leaf, unsigned vectors) {
    for (; vectors != 0; vectors &= vectors - 1) {
      const int vector = std::countr_zero(vectors);
      Doubles sums[BoxTree::kLeafRows + 1];
      packet_.compute(vector, leaf.number, sums);
      const Doubles bounds = packet_.bounds(vector);
      Doubles::Words place = Doubles::Words{} + static_cast<std::uint64_t>(leaf.number * BoxTree::kLeafRows);
      int passed = 0;
      EVERYPAIR_UNROLLED
      for (int n = 0; n < BoxTree::kLeafRows; ++n) {
        const Doubles sum = sums[n];
        sums[passed] = Doubles(Doubles::Vector(Doubles::Words(sum_of(sum).vector) | place));
        passed += math::any(sum < bounds) ? 1 : 0;
        place += 1;
      }
      sums[passed] = kNoSum;
      Doubles* const best = best_[vector];
      for (int n = 0; n < passed; n += 2) insert(best, sums[n], sums[n + 1]);
      // Just above any sum that shares the K-th's leading bits.
      const Doubles past_last = best[k_ - 1] * (1 + 0x1p-19) + DBL_MIN;
      packet_.tighten(vector, math::min(sum_of(best[kept_]), past_last));
    }
    packet_.settle_bounds();
  }

  std::uint64_t finish() const { return evaluated_alone_; }

 private:
  static constexpr int kLanes = Packet::kLanes;
  static constexpr int kMostK = 128;  // an insertion takes K steps
  static constexpr int kMostTies = 24;

  // These two take and return a bit for each query whose list is not yet stored.
  unsigned search_together(unsigned unsettled) {
    for (int query = 0; query < packet_.count(); ++query) {
      const Key* const list = pass_.reducer.lists.list(packet_.row(query));
      for (int n = 0; n < k_; n += 4) __builtin_prefetch(list + n, 1);
      __builtin_prefetch(list + k_ - 1, 1);
    }
    if (packets_with_ties_ == 0) unsettled = search(k_, unsettled);
    if (unsettled == 0) return 0;
    constexpr int kTrusted = 8;  // packets after one with ties, which start with the longer lists
    packets_with_ties_ = packets_with_ties_ > 0 ? packets_with_ties_ - 1 : kTrusted;
    return search(k_ + kMostTies, unsettled);
  }

  unsigned search(int kept, unsigned unsettled) {
    kept_ = kept;
    for (auto& best : best_) std::fill_n(best, kept + 1, Doubles(kNoSum));
    packet_.walk(*this, limit_, false);
    for (int vector = 0; vector * kLanes < packet_.count(); ++vector) hand_on(vector, unsettled);
    return unsettled;
  }

  // Rounded down.
  EVERYPAIR_FUNCTION Doubles sum_of(Doubles candidate) const {
    return Doubles(Doubles::Vector(Doubles::Words(candidate.vector) & ~place_bits_));
  }

  EVERYPAIR_FUNCTION void insert(Doubles* best, Doubles one, Doubles other) const {
    for (int n = 0, last = kept_; n <= last; ++n) {
      const Doubles held = best[n];
      const Doubles lower = math::min(held, one);
      one = math::max(held, one);
      best[n] = math::min(lower, other);
      other = math::max(lower, other);
    }
  }

  // Computes the values of the first K, and of any others in bounds. No further pair of a query is.
  __attribute__((flatten)) void hand_on(int vector, unsigned& unsettled) {
    const BoxTree& tree = pass_.tree;
    const Distance distance = pass_.pairs.distance();
    const Doubles bounds = packet_.bounds(vector);
    Key keys[kLanes][kMostK + kMostTies];
    Doubles worst(0);
    int n = 0;
    for (; n < k_ || (n < kept_ && math::any(sum_of(best_[vector][n]) < bounds)); ++n) {
      const Doubles::Words places = Doubles::Words(best_[vector][n].vector) & place_bits_;
      const auto y = [&](int k) EVERYPAIR_INLINED {
        Doubles::Vector lanes{};
        EVERYPAIR_UNROLLED
        for (int lane = 0; lane < kLanes; ++lane)
          lanes[lane] = *tree.coordinate(static_cast<std::int64_t>(places[lane]), k);
        return Doubles(lanes);
      };
      const auto sums = distance.sum<Doubles>(
          pass_.pairs, [&](int k) { return packet_.x(vector, k); }, y);
      const Doubles values =
          math::where(best_[vector][n] < Doubles(kNoSum), distance.value_of(sums), Doubles(HUGE_VAL));
      if (n < k_) worst = math::max(worst, values);
      for (int lane = 0; lane < kLanes; ++lane) {
        keys[lane][n] = {std::bit_cast<Score>(values[lane]) | kScoreOfZero,
                         tree.row_at(static_cast<std::int64_t>(places[lane]))};
      }
    }
    const unsigned certain = ((bounds >= Doubles(limit_)) | (distance.value_of(bounds) > worst)).to_bits();
    for (unsigned lanes = certain & unsettled >> vector * kLanes; lanes != 0; lanes &= lanes - 1) {
      store(packet_.row(vector * kLanes + std::countr_zero(lanes)), keys[std::countr_zero(lanes)], n);
    }
    unsettled &= ~(certain << vector * kLanes);
  }

  // The keys nearly ascend.
  void store(RowNumber i, Key* keys, int count) const {
    for (int n = 1; n < count; ++n) {
      const Key key = keys[n];
      int place = n;
      for (; place > 0 && key < keys[place - 1]; --place) keys[place] = keys[place - 1];
      keys[place] = key;
    }
    const WideLists& lists = pass_.reducer.lists;
    const Score most = std::min(pass_.pairs.max_score, score_of_number(DBL_MAX));
    Key* const list = lists.list(i);
    const bool is_empty = std::all_of(list + k_ / 2, list + k_, WideKeys::is_free);  // a heap's least is in a leaf
    for (int n = 0; n < k_ && keys[n].score <= most; ++n) {
      if (is_empty) {
        list[k_ - 1 - n] = keys[n];
      } else {
        lists.offer_alone(i, keys[n]);
      }
    }
  }

  __attribute__((noinline)) void search_alone(int query) {
    evaluated_alone_ += traverse_alone<Doubles, false>(pass_, alone_, packet_.place(query));
  }

  const TreePass& pass_;
  Packet& packet_;
  NeighbourVisitor alone_;
  int k_;
  int kept_ = 0;
  int packets_with_ties_ = 0;
  double limit_;
  std::uint64_t place_bits_;
  std::uint64_t evaluated_alone_ = 0;
  Doubles best_[Packet::kVectors][kMostK + kMostTies + 1];
};

}  // namespace everypair::detail::points
