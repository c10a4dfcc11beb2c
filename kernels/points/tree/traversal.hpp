// One query's way through the tree: from a leaf near it up to the top, and down into each sibling on the way that can
// still matter.
//
// A visitor has
//   kNearestFirst            whether its reach shrinks as it goes
//   reach()                  no sum above this matters
//   opens(way, level, node, least)   whether to look inside a box whose least sum is within reach
//   meet(place, sum)         for each pair within reach
#pragma once
#include "everypair/kernels/bit_counts.hpp"
#include "everypair/kernels/points/tiles.hpp"
#include "everypair/kernels/points/tree/box_tree.hpp"

namespace everypair::detail::points {

// T is double, or Lanes of it. Where `kOpen`, the space is known to be, and the other spaces take no registers.
template <class T, bool kOpen = false>
class Traversal {
 public:
  // Where the query is a row of the tree, `start` is its place, and it does not meet itself.
  EVERYPAIR_FUNCTION Traversal(const Pairs& pairs, const BoxTree& tree, RowNumber i, std::int64_t start)
      : pairs_(pairs), tree_(tree), start_(start) {
    tree.curve.each_axis([&](int k) {
      x_[k] = pairs.one_set ? *tree.coordinate(start, k) : pairs.queries.element(i * pairs.dimensions + k);
    });
  }

  // Where `later_only`, it meets just the places after its own.
  template <class Visitor>
  EVERYPAIR_FUNCTION void run(Visitor& visitor, bool later_only) const {
    Pending pending[BoxTree::kMostLevels * BoxTree::kChildren];
    pending[0] = {0, static_cast<std::uint32_t>(start_ >> BoxTree::kLeafBits), 0};
    int count = 1;
    for (int climbed = 0; count > 0 || climbed < tree_.levels;) {
      int level = climbed;
      std::int64_t own = start_ >> BoxTree::place_bits(level);
      if (count == 0) {
        ++climbed;
      } else {
        const Pending next = pending[--count];
        if (next.least > visitor.reach()) continue;
        if (climbed > 0 && !visitor.opens(*this, next.level, next.node, next.least)) continue;
        if (next.level == 0) {
          meet_leaf(visitor, next.node,
                    climbed > 0 || !pairs_.one_set ? ~0U : others(start_, BoxTree::kLeafRows, later_only));
          continue;
        }
        level = next.level - 1;
        own = ~(std::int64_t{next.node} * BoxTree::kChildren);
      }
      const std::int64_t first = (own < 0 ? ~own : own) & -BoxTree::kChildren;
      count = push_family(visitor, level, first, own < 0 ? ~0U : others(own, BoxTree::kChildren, later_only), pending,
                          count);
    }
  }

  // No pair with a row in this box has a higher sum.
  EVERYPAIR_FUNCTION double most_sum(int level, std::int64_t node) const {
    return distance().template most_sum<double>(
        tree_.curve, [&](int k) { return x_[k] - tree_.least(level, node, k)[BoxTree::kChildren]; },
        [&](int k) { return *tree_.least(level, node, k) - x_[k]; });
  }

  EVERYPAIR_FUNCTION Distance distance() const { return {pairs_.metric, kOpen ? Space{} : pairs_.space}; }

  // The pairs whose sums it has computed.
  EVERYPAIR_FUNCTION std::uint32_t evaluated() const { return evaluated_; }

 private:
  static constexpr int kLanes = kLaneCount<T>;

  struct Pending {
    double least;
    std::uint32_t node;
    int level;
  };

  // A bit for each other member of this one's family.
  EVERYPAIR_FUNCTION static unsigned others(std::int64_t own, int family, bool later_only) {
    const unsigned bit = 1U << (own & (family - 1));
    return later_only ? 0 - 2 * bit : ~bit;
  }

  // Fills in the sums, and returns a bit for each that is within reach.
  template <int kCount, class SumsFrom>
  EVERYPAIR_FUNCTION unsigned within(double reach, double (&sums)[kCount], const SumsFrom& sums_from) const {
    unsigned bits = 0;
    for (int first = 0; first < kCount; first += kLanes) {
      const T sum = sums_from(first);
      store_lanes(sum, sums + first);
      if constexpr (kIsLanes<T>) {
        bits |= (sum <= T(reach)).to_bits() << first;
      } else {
        bits |= (sum <= reach ? 1U : 0U) << first;
      }
    }
    return bits;
  }

  template <class Visitor>
  EVERYPAIR_FUNCTION void meet_leaf(Visitor& visitor, std::int64_t leaf, unsigned wanted) const {
    const std::int64_t first = leaf * BoxTree::kLeafRows;
    const double* const coordinates = tree_.coordinate(first, 0);
    double sums[BoxTree::kLeafRows];
    wanted &= (1U << tree_.rows_in(0, leaf)) - 1;
    evaluated_ += static_cast<std::uint32_t>(tree_.rows_in(0, leaf));
    wanted &= within(visitor.reach(), sums, [&](int n) {
      return distance().template sum<T>(
          tree_.curve, [&](int k) { return T(x_[k]); },
          [&](int k) { return load_lanes<T>(coordinates + k * BoxTree::kLeafRows + n); });
    });
    for (; wanted != 0; wanted &= wanted - 1) {
      if (sums[lowest_bit(wanted)] <= visitor.reach())
        visitor.meet(first + lowest_bit(wanted), sums[lowest_bit(wanted)]);
    }
  }

  // The nearest ends on top, and among equals the first.
  template <class Visitor>
  EVERYPAIR_FUNCTION int push_family(const Visitor& visitor, int level, std::int64_t first, unsigned wanted,
                                     Pending* pending, int count) const {
    const double* const boxes = tree_.least(level, first, 0);
    double sums[BoxTree::kChildren];
    wanted &= (1U << lesser(tree_.nodes(level) - first, BoxTree::kChildren)) - 1;
    wanted &= within(visitor.reach(), sums, [&](int n) {
      return distance().template least_sum<T>(
          tree_.curve, [&](int k) { return T(x_[k]) - load_lanes<T>(boxes + (2 * k + 1) * BoxTree::kChildren + n); },
          [&](int k) { return load_lanes<T>(boxes + 2 * k * BoxTree::kChildren + n) - T(x_[k]); });
    });
    for (const int bottom = count; wanted != 0; wanted &= wanted - 1) {
      const Pending child{sums[lowest_bit(wanted)], static_cast<std::uint32_t>(first + lowest_bit(wanted)), level};
      int slot = count++;
      for (; Visitor::kNearestFirst && slot > bottom && pending[slot - 1].least <= child.least; --slot)
        pending[slot] = pending[slot - 1];
      pending[slot] = child;
    }
    return count;
  }

  const Pairs& pairs_;
  const BoxTree& tree_;
  std::int64_t start_;
  double x_[kMostTreeDimensions] = {};
  mutable std::uint32_t evaluated_ = 0;
};

}  // namespace everypair::detail::points
