// One query's way through the tree: from a leaf near it up to the top, and down into each sibling on the way that can
// still matter. A box's bounds take the same rounded steps as a pair's sum, and rounding is monotonic, so they are
// certain.
//
// A visitor has
//   kNearestFirst            whether its reach shrinks as it goes
//   reach()                  no sum above this matters
//   opens(way, level, node, least)   whether to look inside a box whose least sum is within reach
//   meet(place, sum)         for each pair within reach
#pragma once
#include <cfloat>

#include "everypair/kernels/points/tiles.hpp"
#include "everypair/kernels/points/tree/box_tree.hpp"
#include "everypair/kernels/sum/loops.hpp"

namespace everypair::detail::points {

// No sum above this has a value as low as that score's.
EVERYPAIR_FUNCTION double most_sum_at(Metric metric, Score score) {
  const double value = number_of_score(score);
  return metric == Metric::euclidean ? value * value * (1 + 0x1p-50) + DBL_MIN : value;
}

// T is double, or Lanes of it.
template <class T>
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
    return add_up<double>([&](int k) {
      const double* const least = tree_.least(level, node, k);
      return math::max(x_[k] - least[0], least[BoxTree::kChildren] - x_[k]);
    });
  }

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

  template <class Number, class Difference>
  EVERYPAIR_FUNCTION Number add_up(const Difference& difference) const {
    Number sum(0);
    const auto by = [&](auto rule) {
      tree_.curve.each_axis([&](int k) { sum = rule.add(sum, rule.term(difference(k), Number(0))); });
    };
    if (pairs_.metric == Metric::euclidean) {
      by(SquaredDifferences{});
    } else if (pairs_.metric == Metric::manhattan) {
      by(Differences{});
    } else {
      by(LargestDifference{});
    }
    return sum;
  }

  // Fills in the sums, and returns a bit for each that is within reach.
  template <int kCount, class Difference>
  EVERYPAIR_FUNCTION unsigned within(double reach, double (&sums)[kCount], const Difference& difference) const {
    unsigned bits = 0;
    for (int first = 0; first < kCount; first += kLanes) {
      const T sum = add_up<T>([&](int k) { return difference(first, k); });
      store_lanes(sum, sums + first);
      if constexpr (kIsLanes<T>) {
        bits |= (sum <= T(reach)).to_bits() << first;
      } else {
        bits |= (sum <= reach ? 1U : 0U) << first;
      }
    }
    return bits;
  }

  EVERYPAIR_FUNCTION static int lowest(unsigned bits) {
#ifdef __CUDA_ARCH__
    return __ffs(static_cast<int>(bits)) - 1;
#else
    return __builtin_ctz(bits);
#endif
  }

  template <class Visitor>
  EVERYPAIR_FUNCTION void meet_leaf(Visitor& visitor, std::int64_t leaf, unsigned wanted) const {
    const std::int64_t first = leaf * BoxTree::kLeafRows;
    const double* const coordinates = tree_.coordinate(first, 0);
    double sums[BoxTree::kLeafRows];
    wanted &= (1U << tree_.rows_in(0, leaf)) - 1;
    wanted &= within(visitor.reach(), sums,
                     [&](int n, int k) { return T(x_[k]) - load_lanes<T>(coordinates + k * BoxTree::kLeafRows + n); });
    for (; wanted != 0; wanted &= wanted - 1) {
      if (sums[lowest(wanted)] <= visitor.reach()) visitor.meet(first + lowest(wanted), sums[lowest(wanted)]);
    }
  }

  // The nearest ends on top, and among equals the first.
  template <class Visitor>
  EVERYPAIR_FUNCTION int push_family(const Visitor& visitor, int level, std::int64_t first, unsigned wanted,
                                     Pending* pending, int count) const {
    const double* const boxes = tree_.least(level, first, 0);
    double sums[BoxTree::kChildren];
    wanted &= (1U << lesser(tree_.nodes(level) - first, BoxTree::kChildren)) - 1;
    wanted &= within(visitor.reach(), sums, [&](int n, int k) {
      const double* const least = boxes + 2 * k * BoxTree::kChildren + n;
      return math::max(math::max(load_lanes<T>(least) - T(x_[k]), T(x_[k]) - load_lanes<T>(least + BoxTree::kChildren)),
                       T(0));
    });
    for (const int bottom = count; wanted != 0; wanted &= wanted - 1) {
      const Pending child{sums[lowest(wanted)], static_cast<std::uint32_t>(first + lowest(wanted)), level};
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
};

}  // namespace everypair::detail::points
