// Packet traversal (Wald and others, 2001): sixteen queries that are neighbours on the curve go through the tree
// together, a query to a lane. The box round them sifts each family of nodes, and then each lane tests what is left.
//
// A visitor has
//   kNearestFirst          whether it tightens the bounds as it goes
//   kUsesMost              whether it reads a node's `most`
//   opens(node)            whether to look inside a node that some query may need
//   meet(leaf, vectors)    for each leaf, with a bit for each vector of queries that may need it
#pragma once
#include <bit>

#include "everypair/kernels/points/cpu/exact.hpp"
#include "everypair/kernels/points/tree/bin_table.hpp"
#include "everypair/kernels/points/tree/pass.hpp"

namespace everypair::detail::points {

using Doubles = Lanes<double>;

// With bounds on the sums of its points and a packet's.
struct Node {
  int level;
  std::int64_t number;
  double least;
  double most;
};

class Packet {
 public:
  static constexpr int kQueries = BoxTree::kLeafRows;
  static constexpr int kLanes = Doubles::kCount;
  static constexpr int kVectors = kQueries / kLanes;

  explicit Packet(const TreePass& pass) : pass_(pass), tree_(pass.tree), axes_{pass.tree.curve.dimensions} {
    for (int k = 0; k < axes_.count; ++k) {
      const double* const least = tree_.least(tree_.levels - 1, 0, k);
      least_of_all_[k] = *std::min_element(least, least + BoxTree::kChildren);
      most_of_all_[k] = *std::max_element(least + BoxTree::kChildren, least + 2 * BoxTree::kChildren);
    }
  }

  // Takes the next queries that the pass wants, perhaps none, and returns the place after them.
  std::int64_t take(std::int64_t place, std::int64_t end) {
    for (count_ = 0; place < end && count_ < kQueries; ++place) {
      places_[count_] = place;
      rows_[count_] = pass_.query_at(place);
      count_ += pass_.wants(rows_[count_]) ? 1 : 0;
    }
    if (count_ == 0) return place;
    for (int k = 0; k < axes_.count; ++k) {
      for (int n = 0; n < kQueries; ++n) {
        const int query = std::min(n, count_ - 1);
        x_[k][n] = pass_.order == tree_.order
                       ? *tree_.coordinate(places_[query], k)
                       : pass_.pairs.queries.element(std::int64_t{rows_[query]} * axes_.count + k);
      }
      least_[k] = across(x_[k], [](auto a, auto b) { return math::min(a, b); });
      most_[k] = across(x_[k], [](auto a, auto b) { return math::max(a, b); });
    }
    for (int n = 0; pass_.labels != nullptr && n < kQueries; ++n)
      labels_[n] = pass_.pairs.skips.query_groups[rows_[std::min(n, count_ - 1)]];
    first_leaf_ = pass_.start_of(places_[count_ / 2]) >> BoxTree::kLeafBits;
    return place;
  }

  int count() const { return count_; }
  RowNumber row(int query) const { return rows_[query]; }
  std::int64_t place(int query) const { return places_[query]; }
  std::uint64_t evaluated() const { return evaluated_; }

  EVERYPAIR_FUNCTION Doubles x(int vector, int k) const { return Doubles::load(x_[k] + vector * kLanes); }
  EVERYPAIR_FUNCTION Doubles bounds(int vector) const { return Doubles::load(bounds_ + vector * kLanes); }

  // `settle_bounds` must follow.
  EVERYPAIR_FUNCTION void tighten(int vector, Doubles to) {
    math::min(bounds(vector), to).store(bounds_ + vector * kLanes);
  }

  // Where every pair across a face of the box is out of bounds, so is its plain difference, and an axis counts as open.
  // The same goes for the far half of the sky.
  void settle_bounds() {
    bound_ = across(bounds_, [](auto a, auto b) { return math::max(a, b); });
    for (unsigned axes = wrapped_axes_; axes != 0; axes &= axes - 1) {
      const int k = std::countr_zero(axes);
      const double gap =
          distance_.space.lengths[k] - std::max(most_of_all_[k] - least_[k], most_[k] - least_of_all_[k]);
      if (gap > 0 && (distance_.metric == Metric::euclidean ? gap * gap : gap) >= bound_) wrapped_axes_ &= ~(1U << k);
    }
    const Space::Kind kind = distance_.space.kind;
    if (kind == Space::Kind::box ? wrapped_axes_ == 0 : kind == Space::Kind::sky && bound_ <= sky::kRightAngle) {
      distance_.space.kind = Space::Kind::open;
    }
  }

  // From the queries' leaf up to the top. No sum matters from the bound on. Where `later_only`, each meets just the
  // places after its own.
  template <class Visitor>
  void walk(Visitor& visitor, double bound, bool later_only) {
    start(bound);
    later_only_ = later_only;
    visitor.meet(Node{0, first_leaf_, 0, kNoSum}, (1U << ceil_div(count_, kLanes)) - 1);
    for (int level = 0; level < tree_.levels; ++level) {
      const std::int64_t own = first_leaf_ >> level * BoxTree::kChildBits;
      const unsigned bit = 1U << (own & (BoxTree::kChildren - 1));
      visit_family(visitor, level, own & -BoxTree::kChildren, later_only ? 0 - 2 * bit : ~bit);
    }
  }

  // The sums of a vector of queries with each point of a leaf. One that is out of bounds may be wrong, but stays so. A
  // pair that is not to be met has kNoSum.
  EVERYPAIR_FUNCTION void compute(int vector, std::int64_t leaf, Doubles* sums) {
    const double* const y = tree_.coordinate(leaf * BoxTree::kLeafRows, 0);
    if (has_own_axes()) {
      compute_by_axis(vector, y, sums);
    } else {
      compute_by_point(vector, y, sums);
    }
    evaluated_ += std::min(kLanes, count_ - vector * kLanes) * tree_.rows_in(0, leaf);
    const bool is_whole = (vector + 1) * kLanes <= count_ && (leaf + 1) * BoxTree::kLeafRows <= tree_.rows;
    if (!is_whole || leaf == first_leaf_ || pass_.pairs.skips.any) leave_out(vector, leaf, sums);
  }

  // Calls `action(lane, point)` where `passes(point)` has that lane set, in the order of the points.
  template <class Passes, class Action>
  EVERYPAIR_FUNCTION static void each_passing(const Passes& passes, const Action& action) {
    constexpr int kPoints = std::min(BoxTree::kLeafRows, 64 / kLanes);
    for (int first = 0; first < BoxTree::kLeafRows; first += kPoints) {
      std::uint64_t bits = 0;
      EVERYPAIR_UNROLLED
      for (int n = 0; n < kPoints; ++n) bits |= std::uint64_t{passes(first + n).to_bits()} << n * kLanes;
      for (; bits != 0; bits &= bits - 1) {
        const auto bit = static_cast<unsigned>(std::countr_zero(bits));
        action(static_cast<int>(bit % kLanes), first + static_cast<int>(bit / kLanes));
      }
    }
  }

 private:
  struct Axes {
    int count;

    template <class Action>
    EVERYPAIR_FUNCTION void each_axis(const Action& action) const {
      for (int k = 0; k < count; ++k) action(k);
    }
  };

  template <class Combine>
  EVERYPAIR_FUNCTION static double across(const double* values, const Combine& combine) {
    Doubles all = Doubles::load(values);
    for (int n = kLanes; n < kQueries; n += kLanes) all = combine(all, Doubles::load(values + n));
    return all.fold(combine);
  }

  void start(double bound) {
    for (int n = 0; n < kQueries; ++n) bounds_[n] = n < count_ ? bound : 0;
    distance_ = pass_.pairs.distance();
    wrapped_axes_ = distance_.space.kind == Space::Kind::box ? (1U << axes_.count) - 1 : 0;
    settle_bounds();
  }

  // Whether a sum has a term for each axis, so that `add_axes` serves.
  bool has_own_axes() const { return distance_.space.kind <= Space::Kind::box; }

  // So many sums at once, an axis at a time, which spares most branches. Sum n takes `plain(k, n)` as its difference
  // along an open axis, and else `wrapped(k, n, length)`.
  template <int kCount, class Plain, class Wrapped>
  EVERYPAIR_FUNCTION void add_axes(Doubles* sums, const Plain& plain, const Wrapped& wrapped) const {
    distance_.with_rule([&](auto rule) EVERYPAIR_INLINED {
      Doubles held[kCount];
      const auto add_axis = [&](int k, const auto& add) EVERYPAIR_INLINED {
        if ((wrapped_axes_ >> k & 1) != 0) {
          EVERYPAIR_UNROLLED
          for (int n = 0; n < kCount; ++n) add(n, rule.term(wrapped(k, n, distance_.space.lengths[k]), Doubles(0)));
        } else {
          EVERYPAIR_UNROLLED
          for (int n = 0; n < kCount; ++n) add(n, rule.term(plain(k, n), Doubles(0)));
        }
      };
      add_axis(0, [&](int n, Doubles term) EVERYPAIR_INLINED { held[n] = term; });
      for (int k = 1; k < axes_.count; ++k)
        add_axis(k, [&](int n, Doubles term) EVERYPAIR_INLINED { held[n] = rule.add(held[n], term); });
      EVERYPAIR_UNROLLED
      for (int n = 0; n < kCount; ++n) sums[n] = held[n];
    });
  }

  // `below(k, n)` and `above(k, n)` are as Distance takes them, for sum n.
  template <bool kMost, int kCount, class Below, class Above>
  EVERYPAIR_FUNCTION void bound_sums(Doubles (&sums)[kCount], const Below& below, const Above& above) const {
    if (has_own_axes()) {
      return add_axes<kCount>(
          sums,
          [&](int k, int n) EVERYPAIR_INLINED {
            return kMost ? most_size(below(k, n), above(k, n)) : least_size(below(k, n), above(k, n));
          },
          [&](int k, int n, double length) EVERYPAIR_INLINED {
            return kMost ? most_image(below(k, n), above(k, n), length) : least_image(below(k, n), above(k, n), length);
          });
    }
    EVERYPAIR_ROLLED
    for (int n = 0; n < kCount; ++n) {
      const auto own_below = [&](int k) { return below(k, n); };
      const auto own_above = [&](int k) { return above(k, n); };
      sums[n] = kMost ? distance_.most_sum<Doubles>(axes_, own_below, own_above)
                      : distance_.least_sum<Doubles>(axes_, own_below, own_above);
    }
  }

  __attribute__((noinline)) void compute_by_axis(int vector, const double* y, Doubles* sums) const {
    constexpr int kHeld = 8;
    for (int first = 0; first < BoxTree::kLeafRows; first += kHeld) {
      const auto difference = [&](int k, int n)
                                  EVERYPAIR_INLINED { return x(vector, k) - y[k * BoxTree::kLeafRows + first + n]; };
      add_axes<kHeld>(sums + first, difference, [&](int k, int n, double length) EVERYPAIR_INLINED {
        return nearest_image(difference(k, n), length);
      });
    }
  }

  __attribute__((noinline)) void compute_by_point(int vector, const double* y, Doubles* sums) const {
    for (int n = 0; n < BoxTree::kLeafRows; ++n) {
      sums[n] = distance_.sum<Doubles>(
          axes_, [&](int k) { return x(vector, k); }, [&](int k) { return Doubles(y[k * BoxTree::kLeafRows + n]); });
    }
  }

  __attribute__((noinline)) void leave_out(int vector, std::int64_t leaf, Doubles* sums) const {
    const Doubles queries = Doubles::iota() + vector * kLanes;
    const bool is_own = leaf == first_leaf_ && pass_.pairs.one_set && !pass_.by_patch;
    const std::int64_t points = tree_.rows_in(0, leaf);
    for (int n = 0; n < BoxTree::kLeafRows; ++n) {
      Doubles::Mask stays = queries < Doubles(n < points ? count_ : 0);
      if (is_own) stays = stays & (later_only_ ? queries < Doubles(n) : queries != Doubles(n));
      sums[n] = math::where(stays, sums[n], Doubles(kNoSum));
    }
    if (!pass_.pairs.skips.any) return;
    if (pass_.labels != nullptr) {
      leave_out_groups(vector, leaf, sums);
      if (pass_.pairs.skips.count == 0 && !pass_.pairs.skips.own_row) return;
    }
    each_passing([&](int n) { return sums[n] < bounds(vector); },
                 [&](int lane, int n) {
                   const RowNumber j = tree_.row_at(leaf * BoxTree::kLeafRows + n);
                   if (pass_.pairs.skips.contains(rows_[vector * kLanes + lane], j)) sums[n].vector[lane] = kNoSum;
                 });
  }

  void leave_out_groups(int vector, std::int64_t leaf, Doubles* sums) const {
    const Skips& skips = pass_.pairs.skips;
    const NodeLabel of_leaf = pass_.labels[leaf];
    Doubles::Words own;
    __builtin_memcpy(&own, &labels_[vector * kLanes], sizeof own);
    for (int n = 0; n < BoxTree::kLeafRows; ++n) {
      const std::int64_t label =
          of_leaf.differing == 0 ? of_leaf.label : skips.input_groups[tree_.row_at(leaf * BoxTree::kLeafRows + n)];
      const Doubles::Words differing = own ^ static_cast<std::uint64_t>(label);
      const auto shares = skips.has_two_groups ? (differing << 32 == 0) | (differing >> 32 == 0) : differing == 0;
      sums[n].vector = shares ? Doubles(kNoSum).vector : sums[n].vector;
    }
  }

  // Returns a bit for each node whose least sum is within the packet's bound.
  __attribute__((noinline)) unsigned bound_family(int level, std::int64_t first, double* least, double* most) const {
    constexpr int kCount = BoxTree::kChildren / kLanes;
    const double* const boxes = tree_.least(level, first, 0);
    const auto side = [&](int number, int n)
                          EVERYPAIR_INLINED { return Doubles::load(boxes + number * BoxTree::kChildren + n * kLanes); };
    const auto below = [&](int k, int n) EVERYPAIR_INLINED { return least_[k] - side(2 * k + 1, n); };
    const auto above = [&](int k, int n) EVERYPAIR_INLINED { return side(2 * k, n) - most_[k]; };
    Doubles sums[kCount];
    bound_sums<false>(sums, below, above);
    unsigned near = 0;
    for (int n = 0; n < kCount; ++n) {
      sums[n].store(least + n * kLanes);
      near |= (sums[n] < Doubles(bound_)).to_bits() << n * kLanes;
    }
    if (most == nullptr || near == 0) return near;
    bound_sums<true>(sums, below, above);
    for (int n = 0; n < kCount; ++n) math::min(sums[n], kNoSum).store(most + n * kLanes);
    return near;
  }

  __attribute__((noinline)) unsigned vectors_near(int level, std::int64_t node) const {
    const double* const box = tree_.least(level, node, 0);
    Doubles sums[kVectors];
    bound_sums<false>(
        sums, [&](int k, int n) EVERYPAIR_INLINED { return x(n, k) - box[(2 * k + 1) * BoxTree::kChildren]; },
        [&](int k, int n) EVERYPAIR_INLINED { return box[2 * k * BoxTree::kChildren] - x(n, k); });
    const unsigned foreign = pass_.labels != nullptr ? queries_outside_group(level, node) : ~0U;
    unsigned near = 0;
    for (int n = 0; n < kVectors; ++n)
      near |= (((sums[n] < bounds(n)).to_bits() & foreign >> n * kLanes) != 0 ? 1U : 0U) << n;
    return near;
  }

  // A bit for each query that does not skip the whole node.
  unsigned queries_outside_group(int level, std::int64_t node) const {
    const NodeLabel label = pass_.labels[tree_.first_nodes[level] + node];
    const Skips& skips = pass_.pairs.skips;
    unsigned outside = ~0U;
    for (int n = 0; n < kQueries && skips.share_a_group(label.differing); ++n) {
      outside ^= (label.is_skipped_by(skips, labels_[n]) ? 1U : 0U) << n;
    }
    return outside;
  }

  template <class Visitor>
  void visit_family(Visitor& visitor, int level, std::int64_t first, unsigned wanted) {
    double least[BoxTree::kChildren];
    double most[BoxTree::kChildren] = {};
    wanted &= (1U << lesser(tree_.nodes(level) - first, BoxTree::kChildren)) - 1;
    if (wanted != 0) wanted &= bound_family(level, first, least, Visitor::kUsesMost ? most : nullptr);
    while (wanted != 0) {
      int child = std::countr_zero(wanted);
      if constexpr (Visitor::kNearestFirst) {
        for (unsigned rest = wanted & (wanted - 1); rest != 0; rest &= rest - 1) {
          child = least[std::countr_zero(rest)] < least[child] ? std::countr_zero(rest) : child;
        }
        if (least[child] >= bound_) return;
      }
      wanted &= ~(1U << child);
      const Node node{level, first + child, least[child], most[child]};
      if (!visitor.opens(node)) continue;
      const unsigned vectors = vectors_near(level, node.number);
      if (vectors != 0 && level == 0) visitor.meet(node, vectors);
      if (vectors != 0 && level > 0) visit_family(visitor, level - 1, node.number * BoxTree::kChildren, ~0U);
    }
  }

  const TreePass& pass_;
  const BoxTree& tree_;
  Axes axes_;
  double least_of_all_[kMostTreeDimensions] = {};
  double most_of_all_[kMostTreeDimensions] = {};
  std::uint64_t evaluated_ = 0;

  int count_ = 0;
  RowNumber rows_[kQueries] = {};
  std::int64_t places_[kQueries] = {};
  std::int64_t labels_[kQueries] = {};                        // of their groups, if any
  alignas(64) double x_[kMostTreeDimensions][kQueries] = {};  // the last query fills the lanes that are left
  alignas(64) double bounds_[kQueries] = {};
  double bound_ = 0;  // the highest of them
  double least_[kMostTreeDimensions] = {};
  double most_[kMostTreeDimensions] = {};
  std::int64_t first_leaf_ = 0;
  bool later_only_ = false;
  Distance distance_{};        // open where the bounds allow
  unsigned wrapped_axes_ = 0;  // a bit for each
};

}  // namespace everypair::detail::points
