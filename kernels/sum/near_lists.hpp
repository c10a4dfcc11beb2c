// Lists, for each cluster of a spatial plan, the rows within reach of its box. A cluster is a leaf of one tree, and
// walks the other. The tests of boxes and points bound it, and vectors take a family or a leaf at once.
#pragma once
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
  static_assert(Tree::kLeafRows == kClusterRows);

  PlacedRows own;
  PlacedRows other;
  double periods[points::kMostTreeDimensions] = {};  // infinite along an open axis
  double reach = 0;
  double squared_reach = 0;

  bool one_set = true;
  int sides = 1;                              // with two, the row of the higher number is row i
  const std::int64_t* skip_starts = nullptr;  // for each own row, into `skips`; null where there are none
  const std::uint32_t* skips = nullptr;       // other rows

  // Sets near[n] to 1 or 0 for each of kCount boxes. Their least coordinates along axis k lie at `least(k)`, and their
  // greatest kOffset further on.
  template <int kCount, int kOffset, class Least>
  EVERYPAIR_FUNCTION void test(std::int64_t cluster, const Least& least, std::int64_t (&near)[kCount]) const {
    double squares[kCount] = {};  // doubled, and 0 for a gap below 0
    double widest[kCount] = {};
    for (int k = 0; k < own.tree.curve.dimensions; ++k) {
      const double low = own.tree.least(0, cluster, k)[0];
      const double high = own.tree.least(0, cluster, k)[Tree::kChildren];
      const double period = periods[k];
      const double* const theirs = least(k);
      EVERYPAIR_ROLLED
      for (int n = 0; n < kCount; ++n) {
        const double below = low - theirs[n + kOffset];
        const double above = theirs[n] - high;
        const double direct = below > above ? below : above;
        const double around = period + (below < above ? below : above);
        const double apart = direct < around ? direct : around;
        widest[n] = apart > widest[n] ? apart : widest[n];
        squares[n] += apart * (apart + std::fabs(apart));
      }
    }
    EVERYPAIR_ROLLED
    for (int n = 0; n < kCount; ++n)
      near[n] = std::int64_t{widest[n] <= reach} & std::int64_t{squares[n] <= 2 * squared_reach};
  }

  EVERYPAIR_FUNCTION unsigned near_children(std::int64_t cluster, int level, std::int64_t family) const {
    const std::int64_t first = family * Tree::kChildren;
    std::int64_t near[Tree::kChildren];
    test<Tree::kChildren, Tree::kChildren>(
        cluster, [&](int k) { return other.tree.least(level, first, k); }, near);
    unsigned bits = 0;
    for (int n = 0; n < Tree::kChildren; ++n) bits |= static_cast<unsigned>(near[n]) << n;
    const std::int64_t left = other.tree.nodes(level) - first;
    return left < Tree::kChildren ? bits & ((1U << left) - 1) : bits;
  }

  // Calls `visit(first_leaf, bits)` for each family of leaves within reach, in ascending order.
  template <class Visit>
  EVERYPAIR_FUNCTION void each_family(std::int64_t cluster, const Visit& visit) const {
    const int top = other.tree.levels - 1;
    unsigned pending[Tree::kMostLevels];
    std::int64_t family = 0;
    for (int level = top;; --level) {
      pending[level] = near_children(cluster, level, family);
      if (level == 0) visit(family * Tree::kChildren, pending[0]);
      for (; level == 0 || pending[level] == 0; ++level, family /= Tree::kChildren) {
        if (level == top) return;
      }
      family = family * Tree::kChildren + lowest_bit(pending[level]);
      pending[level] &= pending[level] - 1;
    }
  }

  EVERYPAIR_FUNCTION static int lowest_bit(unsigned bits) { return count_bits(~bits & (bits - 1)); }

  // Of eight.
  EVERYPAIR_FUNCTION static int count_bits(unsigned bits) {
    constexpr std::uint64_t kOfNibbles = 0x4332322132212110;
    return static_cast<int>((kOfNibbles >> 4 * (bits & 15U) & 15U) + (kOfNibbles >> 4 * (bits >> 4 & 15U) & 15U));
  }
};

// The room that each cluster's list needs.
struct MeasureLists {
  NearSearch search;
  std::int64_t* room;

  EVERYPAIR_FUNCTION void operator()(std::int64_t cluster) const {
    std::int64_t leaves = 0;
    search.each_family(cluster, [&](std::int64_t /*first*/, unsigned bits) { leaves += NearSearch::count_bits(bits); });
    room[cluster] = leaves * kClusterRows;
  }
};

// One thread for each cluster of a batch.
struct FillLists {
  NearSearch search;
  ListRooms rooms;
  Partner* partners;
  Segment* segments;

  EVERYPAIR_FUNCTION void operator()(std::int64_t n) const {
    const std::int64_t cluster = rooms.first_cluster + n;
    std::int64_t first = rooms.first_partner(cluster);
    Partner* const list = partners + first;
    const std::int64_t count = fill(cluster, list);
    if (search.own.groups != nullptr || search.sides == 2) sort_out_lanes(cluster, list, count);
    if (search.one_set || search.skips != nullptr) leave_out(cluster, list, count);

    const std::int64_t end = first + count;
    for (std::int64_t k = rooms.first_segment(cluster); k < rooms.first_segment(cluster + 1); ++k) {
      const auto held = static_cast<std::uint32_t>(end - first < kSegmentPartners ? end - first : kSegmentPartners);
      segments[k] = {first, held, static_cast<std::uint32_t>(cluster)};
      first += held;
    }
  }

  // In ascending order. Returns how many.
  EVERYPAIR_FUNCTION std::int64_t fill(std::int64_t cluster, Partner* list) const {
    const std::uint32_t lanes = (1U << search.own.tree.rows_in(0, cluster)) - 1;
    std::int64_t count = 0;
    search.each_family(cluster, [&](std::int64_t first_leaf, unsigned bits) {
      for (; bits != 0; bits &= bits - 1) {
        const std::int64_t first = (first_leaf + NearSearch::lowest_bit(bits)) * kClusterRows;
        std::int64_t near[kClusterRows];
        search.test<kClusterRows, 0>(
            cluster, [&](int k) { return search.other.tree.coordinate(first, k); }, near);
        for (int k = 0; k < kClusterRows; ++k) {
          list[count] = {static_cast<std::uint32_t>(first + k), lanes};
          count += near[k];
        }
      }
    });
    while (count > 0 && list[count - 1].place >= search.other.tree.rows) --count;
    return count;
  }

  // Leaves out the pairs of one group, and says which rows are rows j.
  EVERYPAIR_FUNCTION void sort_out_lanes(std::int64_t cluster, Partner* list, std::int64_t count) const {
    const std::uint32_t* const rows = search.own.rows + cluster * kClusterRows;
    const bool has_groups = search.own.groups != nullptr;
    std::int64_t groups[kClusterRows] = {};
    for (int k = 0; has_groups && k < kClusterRows; ++k) groups[k] = search.own.groups[rows[k]];
    for (Partner* partner = list; partner < list + count; ++partner) {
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

}  // namespace everypair::detail
