// Lists, for each cluster of a spatial plan, the rows within reach of its box. A cluster is a leaf of one tree, and
// walks the other. The tests of boxes and points bound it, and vectors take a family or a leaf at once.
#pragma once
#include "everypair/kernels/bit_counts.hpp"
#include "everypair/kernels/points/tree/box_tree.hpp"
#include "everypair/kernels/sum/loops.hpp"
#include "everypair/kernels/sum/work.hpp"

namespace everypair::detail {

// One set of rows, on the device.
struct PlacedRows {
  static constexpr std::uint32_t kNowhere = ~0U;

  points::BoxTree tree;
  const std::uint32_t* rows = nullptr;    // at each place, to the end of the last leaf
  const std::uint32_t* places = nullptr;  // of each row; kNowhere if it is dropped
  const std::int64_t* groups = nullptr;   // of each row; null where there are none
};

// Two boxes may hold a pair if no gap between them passes `reach`, nor the sum of the gaps' squares `squared_reach`.
struct NearSearch {
  using Tree = points::BoxTree;
  static_assert(Tree::kLeafRows == kClusterRows && Tree::kChildren * kClusterRows == 2 * 64);

  PlacedRows own;
  PlacedRows other;
  double periods[points::kMostTreeDimensions] = {};  // infinite along an open axis
  double reach = 0;
  double squared_reach = 0;

  bool one_set = true;
  int sides = 1;                              // with two, the row of the higher number is row i
  const std::int64_t* skip_starts = nullptr;  // for each own row, into `skips`; null where there are none
  const std::uint32_t* skips = nullptr;       // other rows

  // Whether a box reaches round neither face of the cell along axis k.
  EVERYPAIR_FUNCTION bool stays_in_cell(double low, double high, int k) const {
    return std::isinf(periods[k]) || (low > reach && high + reach < periods[k]);
  }

  // Bit n says whether box n of kCount is within reach. Their least coordinates along axis k lie at `least(k)`, and
  // their greatest kOffset further on. T is double, or Lanes of it.
  template <class T, int kCount, int kOffset, class Least>
  EVERYPAIR_FUNCTION unsigned within_reach(std::int64_t cluster, const Least& least) const {
    constexpr int kLanes = kLaneCount<T>;
    T squares[kCount / kLanes];
    T widest[kCount / kLanes];
    EVERYPAIR_UNROLLED
    for (int v = 0; v < kCount / kLanes; ++v) squares[v] = widest[v] = T(0);
    for (int k = 0; k < own.tree.curve.dimensions; ++k) {
      const double low = own.tree.least(0, cluster, k)[0];
      const double high = own.tree.least(0, cluster, k)[Tree::kChildren];
      const double* const theirs = least(k);
      // Most clusters reach round no face of the cell, and the sum of squares then decides.
      const bool is_plain = squared_reach <= reach * reach && stays_in_cell(low, high, k);
      EVERYPAIR_UNROLLED
      for (int v = 0; v < kCount / kLanes; ++v) {
        const T below = T(low) - load_lanes<T>(theirs + v * kLanes + kOffset);
        const T above = load_lanes<T>(theirs + v * kLanes) - T(high);
        T gap = math::max(math::max(below, above), T(0));
        if (!is_plain) {
          gap = math::max(math::min(gap, T(periods[k]) + math::min(below, above)), T(0));
          widest[v] = math::max(widest[v], gap);
        }
        squares[v] = squares[v] + gap * gap;
      }
    }
    unsigned bits = 0;
    EVERYPAIR_UNROLLED
    for (int v = 0; v < kCount / kLanes; ++v)
      bits |= bits_of_mask(widest[v] <= T(reach) && squares[v] <= T(squared_reach)) << v * kLanes;
    return bits;
  }

  template <class T>
  EVERYPAIR_FUNCTION unsigned near_children(std::int64_t cluster, int level, std::int64_t family) const {
    const std::int64_t first = family * Tree::kChildren;
    const auto least = [&](int k) { return other.tree.least(level, first, k); };
    const unsigned bits = within_reach<T, Tree::kChildren, Tree::kChildren>(cluster, least);
    const std::int64_t left = other.tree.nodes(level) - first;
    return left < Tree::kChildren ? bits & ((1U << left) - 1) : bits;
  }

  // Calls `visit(first_leaf, bits)` for each family of leaves within reach, in ascending order.
  template <class T, class Visit>
  EVERYPAIR_FUNCTION void each_family(std::int64_t cluster, const Visit& visit) const {
    const int top = other.tree.levels - 1;
    unsigned pending[Tree::kMostLevels];
    std::int64_t family = 0;
    for (int level = top;; --level) {
      pending[level] = near_children<T>(cluster, level, family);
      if (level == 0) visit(family * Tree::kChildren, pending[0]);
      for (; level == 0 || pending[level] == 0; ++level, family /= Tree::kChildren) {
        if (level == top) return;
      }
      family = family * Tree::kChildren + lowest_bit(pending[level]);
      pending[level] &= pending[level] - 1;
    }
  }
};

// Each of these has a thread for each cluster, and is run over a lane type by OverLanes.

// The room that each list needs.
struct MeasureLists {
  NearSearch search;
  std::int64_t* room;

  template <class T>
  EVERYPAIR_FUNCTION void run(std::int64_t cluster) const {
    std::int64_t leaves = 0;
    search.each_family<T>(cluster, [&](std::int64_t /*first*/, unsigned bits) { leaves += ones_in(bits); });
    room[cluster] = leaves * kClusterRows;
  }
};

// The lists of a batch.
struct FillLists {
  NearSearch search;
  ListRooms rooms;
  Partner* partners;
  Segment* segments;
  std::uint64_t* listed_pairs;  // a running count

  template <class T>
  EVERYPAIR_FUNCTION void run(std::int64_t n) const {
    const std::int64_t cluster = rooms.first_cluster + n;
    Partner* const list = partners + rooms.first_partner(cluster);
    const std::int64_t count = fill<T>(cluster, list);
    sort_out_lanes(cluster, list, count);
    if (search.one_set || search.skips != nullptr) leave_out(cluster, list, count);
    cut_into_segments(cluster, count);
  }

  EVERYPAIR_FUNCTION void cut_into_segments(std::int64_t cluster, std::int64_t count) const {
    Kokkos::atomic_add(listed_pairs, static_cast<std::uint64_t>(count * search.own.tree.rows_in(0, cluster)));
    std::int64_t first = rooms.first_partner(cluster);
    const std::int64_t end = first + count;
    for (std::int64_t k = 0, room = rooms.segments_of(cluster); k < room; ++k) {
      const auto held = static_cast<std::uint32_t>(end - first < kSegmentPartners ? end - first : kSegmentPartners);
      segments[rooms.segment(cluster, k)] = {first, held, static_cast<std::uint32_t>(cluster)};
      first += held;
    }
  }

  // In ascending order. Returns how many.
  template <class T>
  EVERYPAIR_FUNCTION std::int64_t fill(std::int64_t cluster, Partner* list) const {
    const std::uint32_t lanes = (1U << search.own.tree.rows_in(0, cluster)) - 1;
    std::int64_t count = 0;
    search.each_family<T>(cluster, [&](std::int64_t first_leaf, unsigned leaves) {
      // All leaves are tested first, so that a mispredicted end of one loop does not hold up the arithmetic.
      std::uint64_t near[2] = {};
      for (; leaves != 0; leaves &= leaves - 1) {
        const int leaf = lowest_bit(leaves);
        const auto least = [&](int k) { return search.other.tree.coordinate((first_leaf + leaf) * kClusterRows, k); };
        near[leaf / 4] |= std::uint64_t{search.within_reach<T, kClusterRows, 0>(cluster, least)}
                          << leaf % 4 * kClusterRows;
      }
      auto first = static_cast<std::uint32_t>(first_leaf * kClusterRows);
      for (std::uint64_t bits : near) {
        for (; bits != 0; bits &= bits - 1) list[count++] = {first + lowest_bit(bits), lanes};
        first += 4 * kClusterRows;
      }
    });
    while (count > 0 && list[count - 1].place >= search.other.tree.rows) --count;
    return count;
  }

  // Leaves out the pairs of one group, and says which rows are rows j, for every `step`-th partner.
  EVERYPAIR_FUNCTION void sort_out_lanes(std::int64_t cluster, Partner* list, std::int64_t count, int step = 1) const {
    if (search.own.groups == nullptr && search.sides == 1) return;
    const std::uint32_t* const rows = search.own.rows + cluster * kClusterRows;
    const bool has_groups = search.own.groups != nullptr;
    std::int64_t groups[kClusterRows] = {};
    for (int k = 0; has_groups && k < kClusterRows; ++k) groups[k] = search.own.groups[rows[k]];
    for (Partner* partner = list; partner < list + count; partner += step) {
      const std::uint32_t row = search.other.rows[partner->place];
      std::uint32_t same = 0;
      std::uint32_t lower = 0;
      if (has_groups) {
        const std::int64_t group = search.other.groups[row];
        for (int k = 0; k < kClusterRows; ++k) same |= std::uint32_t{groups[k] == group} << k;
      }
      if (search.sides == 2) {
        for (int k = 0; k < kClusterRows; ++k) lower |= std::uint32_t{rows[k] < row} << k;
      }
      const std::uint32_t lanes = partner->lanes & ~same;
      partner->lanes = (lanes & ~lower) | (lanes & lower) << kClusterRows;
    }
  }

  // Each row's pair with itself, and its listed skips.
  EVERYPAIR_FUNCTION void leave_out(std::int64_t cluster, Partner* list, std::int64_t count) const {
    const auto first = static_cast<std::uint32_t>(cluster * kClusterRows);
    const std::int64_t own_leaf = search.one_set ? find(list, count, first) : 0;
    for (int lane = 0; lane < search.own.tree.rows_in(0, cluster); ++lane) {
      const std::uint32_t others = ~((1U << kClusterRows | 1U) << lane);
      if (search.one_set) list[own_leaf + lane].lanes &= others;
      if (search.skips == nullptr) continue;
      const std::uint32_t row = search.own.rows[first + lane];
      for (std::int64_t skip = search.skip_starts[row]; skip < search.skip_starts[row + 1]; ++skip) {
        const std::uint32_t place = search.other.places[search.skips[skip]];
        const std::int64_t at = find(list, count, place);
        if (at < count && list[at].place == place) list[at].lanes &= others;
      }
    }
  }

  // The first partner at this place or beyond.
  EVERYPAIR_FUNCTION static std::int64_t find(const Partner* list, std::int64_t count, std::uint32_t place) {
    std::int64_t low = 0;
    for (; count > 0; count /= 2) low += list[low + count / 2].place < place ? (count + 1) / 2 : 0;
    return low;
  }
};

template <class T, class Pass>
struct OverLanes {
  Pass pass;

  EVERYPAIR_FUNCTION void operator()(std::int64_t n) const { pass.template run<T>(n); }
};

}  // namespace everypair::detail
