// The way of a warp's queries through the tree. They lie together on the curve, so they take one way, and each lane
// says at each box whether it has any use for it. The visitors are those of traversal.hpp.
//
// Nodes are numbered by their exclusive or with the first query's, so the way starts at its leaf and needs no stack.
// A leaf has points for only a few lanes, so the points wait, and those of several leaves go to the visitors together.
#pragma once
#include "everypair/kernels/points/cuda/exact.hpp"
#include "everypair/kernels/points/tree/pass.hpp"

namespace everypair::detail::points {

// Euclidean distances in three dimensions, open or in a rectangular box, are known as the kernel is compiled.
template <bool kUsual>
class WarpTraversal {
 public:
  static bool suits(const Pairs& pairs) {
    return !kUsual || (pairs.metric == Metric::euclidean && pairs.dimensions == 3 &&
                       (pairs.space.is_open() || pairs.space.kind == Space::Kind::box));
  }

  // For what does not depend on images.
  EVERYPAIR_DEVICE static Distance plain_distance(const Pairs& pairs) {
    return kUsual ? Distance{Metric::euclidean, {}} : pairs.distance();
  }

  // For the lanes `members`, which all go on to call `run`. Otherwise as Traversal's.
  EVERYPAIR_DEVICE WarpTraversal(const TreePass& pass, unsigned members, RowNumber i, std::int64_t start)
      : pairs_(pass.pairs), tree_(pass.tree), members_(members), start_(static_cast<std::uint32_t>(start)) {
    each_axis([&](int k) {
      x_[k] = pairs_.one_set ? *tree_.coordinate(start, k) : pairs_.queries.element(i * pairs_.dimensions + k);
      if (kUsual) lengths_[k] = pairs_.space.is_open() ? 0 : pairs_.space.lengths[k];
    });
  }

  template <class Action>
  EVERYPAIR_DEVICE void each_axis(const Action& action) const {
    if constexpr (kUsual) {
      action(0), action(1), action(2);
    } else {
      tree_.curve.each_axis(action);
    }
  }

  template <class Visitor>
  EVERYPAIR_DEVICE void run(Visitor& visitor, bool later_only) const {
    const std::uint32_t anchor = __shfl_sync(members_, start_, __ffs(static_cast<int>(members_)) - 1);
    const auto last = static_cast<std::uint32_t>(tree_.rows - 1);
    int declined = -1;  // the level of the box that the warp is in against this lane's wish
    std::uint32_t number = 0;
    constexpr int kRoom = kCounts<Visitor> ? 1 : 16;
    LeafPoints waiting[kRoom];
    int held = 0;
    std::uint32_t leaves = 0;  // that the warp has come to
    for (int level = tree_.levels - 1; level < tree_.levels;) {
      bool is_due = false;
      const int bits = BoxTree::place_bits(level);
      const std::uint32_t node = number ^ anchor >> bits;
      if (node <= last >> bits) {
        load_box(level, node);
        const double least = with_distance([&](const Distance& distance) {
          return distance.least_sum<double>(
              *this, [&](int k) { return below_[k]; }, [&](int k) { return above_[k]; });
        });
        const std::uint32_t own = start_ >> bits;
        const bool wants = declined < 0 && least <= visitor.reach() && !(later_only && node < own) &&
                           ((pairs_.one_set && node == own) || visitor.opens(*this, level, node, least));
        if (__any_sync(members_, wants) != 0) {
          if (level > 0) {
            if (!wants && declined < 0) declined = level;
            --level;
            number *= BoxTree::kChildren;
            continue;
          }
          const unsigned points = wants ? sift_leaf(visitor, node, later_only) : 0;
          if (points != 0) waiting[held++ % kRoom] = {node, points};
          // The first leaves tighten a list the most.
          is_due = kCounts<Visitor> ? pairs_.skips.any : ++leaves % kRoom == 0 || __popc(leaves) == 1;
        }
      }
      for (++number; number % BoxTree::kChildren == 0 && ++level < tree_.levels;) number /= BoxTree::kChildren;
      if (declined <= level) declined = -1;
      if (!is_due && level < tree_.levels) continue;
      __syncwarp(members_);
      hand_on(visitor, waiting, held);
      held = 0;
      __syncwarp(members_);
    }
  }

  // Of the box that `opens` is asked about.
  EVERYPAIR_DEVICE double most_sum(int /*level*/, std::int64_t /*node*/) const {
    return with_distance([&](const Distance& distance) {
      return distance.most_sum<double>(
          *this, [&](int k) { return below_[k]; }, [&](int k) { return above_[k]; });
    });
  }

  EVERYPAIR_DEVICE std::uint32_t evaluated() const { return evaluated_; }

 private:
  static constexpr int kAxes = kUsual ? 3 : kMostTreeDimensions;

  // A visitor that can `count` a sum takes a leaf's all at once.
  template <class Visitor>
  static constexpr bool kCounts = requires(Visitor visitor) {
    visitor.count(0.0, true);
  };

  struct LeafPoints {
    std::uint32_t leaf;
    unsigned points;  // a bit for each
  };

  EVERYPAIR_DEVICE int dimensions() const { return kUsual ? 3 : tree_.curve.dimensions; }

  // Within half a box's length, the nearest image is the point itself.
  template <class Action>
  EVERYPAIR_DEVICE auto with_distance(const Action& action) const {
    if (kUsual && wraps_) return action(Distance{Metric::euclidean, {Space::Kind::box, lengths_}});
    return action(plain_distance(pairs_));
  }

  EVERYPAIR_DEVICE void load_box(int level, std::uint32_t node) const {
    const auto number = static_cast<std::uint32_t>(tree_.first_nodes[level]) + node;
    const double* const box = tree_.boxes +
                              std::uint64_t{number / BoxTree::kChildren} * (2 * BoxTree::kChildren * dimensions()) +
                              number % BoxTree::kChildren;
    each_axis([&](int k) {
      below_[k] = x_[k] - __ldg(box + (2 * k + 1) * BoxTree::kChildren);
      above_[k] = __ldg(box + 2 * k * BoxTree::kChildren) - x_[k];
    });
    if (!kUsual || pairs_.space.is_open()) return;
    bool wraps = false;
    each_axis([&](int k) { wraps |= -2 * below_[k] > lengths_[k] || -2 * above_[k] > lengths_[k]; });
    wraps_ = __any_sync(members_, wraps) != 0;
  }

  EVERYPAIR_DEVICE double sum_at(const Distance& distance, std::uint32_t leaf, int point) const {
    const double* const coordinates = static_cast<const double*>(__builtin_assume_aligned(tree_.coordinates, 16)) +
                                      std::uint64_t{leaf} * (BoxTree::kLeafRows * dimensions());
    return distance.sum<double>(
        *this, [&](int k) { return x_[k]; }, [&](int k) { return coordinates[k * BoxTree::kLeafRows + point]; });
  }

  // The points within reach that the visitor has yet to meet.
  template <class Visitor>
  EVERYPAIR_DEVICE unsigned sift_leaf(Visitor& visitor, std::uint32_t leaf, bool later_only) const {
    const auto rows = static_cast<int>(tree_.rows_in(0, leaf));
    evaluated_ += rows;
    unsigned wanted = (1U << rows) - 1;
    if (pairs_.one_set && leaf == start_ / BoxTree::kLeafRows) {
      const unsigned own = 1U << start_ % BoxTree::kLeafRows;
      wanted &= later_only ? 0 - 2 * own : ~own;
    }
    return wanted & with_distance([&](const Distance& distance) {
             unsigned within = 0;
#pragma unroll(kUsual ? BoxTree::kLeafRows : 1)
             for (int n = 0; n < BoxTree::kLeafRows; ++n) {
               const double sum = sum_at(distance, leaf, n);
               if constexpr (kCounts<Visitor>) {
                 if (!pairs_.skips.any) {
                   visitor.count(sum, (wanted >> n & 1) != 0);
                   continue;
                 }
               }
               within |= sum <= visitor.reach() ? 1U << n : 0;
             }
             return within;
           });
  }

  // Their sums are computed again. Each lane finds its next point that is still within reach, and then all meet theirs.
  template <class Visitor>
  EVERYPAIR_DEVICE void hand_on(Visitor& visitor, const LeafPoints* waiting, int held) const {
    wraps_ = !pairs_.space.is_open();
    LeafPoints next{};
    for (int taken = 0;;) {
      int point = -1;
      double sum = 0;
      while (point < 0 && (next.points != 0 || taken < held)) {
        if (next.points == 0) next = waiting[taken++];
        const int first = __ffs(static_cast<int>(next.points)) - 1;
        next.points &= next.points - 1;
        sum = with_distance([&](const Distance& distance) { return sum_at(distance, next.leaf, first); });
        if (sum <= visitor.reach()) point = first;
      }
      if (__any_sync(members_, point >= 0) == 0) return;
      if (point >= 0) visitor.meet(next.leaf * BoxTree::kLeafRows + point, sum);
    }
  }

  const Pairs& pairs_;
  const BoxTree& tree_;
  unsigned members_;
  std::uint32_t start_;
  double x_[kAxes] = {};
  double lengths_[kAxes] = {};

  // Of the last box.
  mutable double below_[kAxes] = {};
  mutable double above_[kAxes] = {};
  mutable bool wraps_ = false;
  mutable std::uint32_t evaluated_ = 0;
};

}  // namespace everypair::detail::points
