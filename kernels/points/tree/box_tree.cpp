// Builds the tree: one sort, and then a launch for each level.
#include "everypair/kernels/points/tree/box_tree.hpp"

#include <algorithm>
#include <vector>

#include "everypair/kernels/points/packing.hpp"
#include "everypair/kernels/reducers/selection.hpp"

namespace everypair::detail::points {
namespace {

// Whether more than a few of the sample's rows share a cell of the curve.
bool is_crowded(const HilbertCurve& curve, const std::vector<double>& rows, std::int64_t distinct) {
  constexpr int kRun = 32;
  std::vector<std::uint64_t> cells;
  for (std::int64_t first = 0; first < distinct; first += kRun) {
    std::uint64_t codes[kRun];
    curve.place({HilbertCurve::kKnots, Type::f64, rows.data()}, first, codes);
    cells.insert(cells.end(), codes, codes + std::min<std::int64_t>(kRun, distinct - first));
  }
  std::ranges::sort(cells);
  return cells.end() - std::unique(cells.begin(), cells.end()) > 2;
}

// The cube is four times as wide as a sample, which lies in one of its sub-cubes of a quarter of the width. The curve
// fills that before it leaves, so points that fill a cube have no leaf across a jump, whose box would be near to all.
// Where the cells are crowded, as by far outliers or tight clumps, the curve goes by the sample's ranks, which `knots`
// then keeps.
//
// A change here is a change of kTreeOrder.
HilbertCurve curve_round(const Device& device, const Side& side, int dimensions, Array& knots) {
  constexpr int kSize = HilbertCurve::kKnots;
  constexpr double kMargin = 1.0 / 64;  // for the points just beyond the sample
  const Array sample = sample_rows(device, side, dimensions, kSize);
  const auto axis = [&](int k) { return sample.as<double>().subspan(k * kSize, kSize); };
  std::vector<double> rows(sample.size());
  HilbertCurve curve{dimensions};
  double extent = 0;
  for (int k = 0; k < dimensions; ++k) {
    const std::span<const double> values = axis(k);
    for (int n = 0; n < kSize; ++n) rows[n * dimensions + k] = values[n];
    const auto [low, high] = std::ranges::minmax(values);
    curve.corner[k] = low;
    extent = std::max(extent, high - low);
  }
  const double quarter = (1 + 2 * kMargin) * extent;
  for (int k = 0; k < dimensions; ++k) curve.corner[k] -= quarter + kMargin * extent;
  if (extent > 0x1p-900) curve.cells_per_length = std::ldexp(0.25, curve.bits()) / quarter;

  if (!is_crowded(curve, rows, std::min<std::int64_t>(kSize, side.rows))) return curve;
  for (int k = 0; k < dimensions; ++k) std::ranges::sort(axis(k));
  knots = device.upload("points::knots", sample);
  curve.knots = knots.data_if<double>();
  return curve;
}

struct PlaceOnCurve {
  static constexpr int kRun = kOnHost ? 32 : 1;

  HilbertCurve curve;
  Side side;
  Key* keys;

  KOKKOS_FUNCTION void operator()(std::int64_t run) const {
    std::uint64_t codes[kRun];
    curve.place(side, run * kRun, codes);
    for (std::int64_t n = 0, row = run * kRun; n < kRun && row < side.rows; ++n, ++row) {
      keys[row] = {codes[n], static_cast<std::uint64_t>(row)};
    }
  }
};

// The last leaf is filled with copies of its last point.
struct FillLeaves {
  BoxTree tree;
  Side side;

  KOKKOS_FUNCTION void operator()(std::int64_t place) const {
    const auto row_at = [&](std::int64_t n) {
      return static_cast<std::int64_t>(tree.order[lesser(n, tree.rows - 1)].index);
    };
    const std::int64_t row = row_at(place);
    tree.leaf_rows[place] = static_cast<RowNumber>(row);
#ifndef __CUDA_ARCH__
    const std::int64_t later = row_at(place + 24) * tree.curve.dimensions;
    side.with_values([&](const auto* values) { __builtin_prefetch(values + later); });
#endif
    for (int k = 0; k < tree.curve.dimensions; ++k)
      *tree.coordinate(place, k) = side.element(row * tree.curve.dimensions + k);
  }
};

// The last family is filled with copies of its last box.
struct BoxNodes {
  BoxTree tree;
  int level;

  KOKKOS_FUNCTION void operator()(std::int64_t slot) const {
    const int parts = level == 0 ? BoxTree::kLeafRows : BoxTree::kChildren;
    const std::int64_t first = lesser(slot, tree.nodes(level) - 1) * parts;
    for (int k = 0; k < tree.curve.dimensions; ++k) {
      const double* const least = level == 0 ? tree.coordinate(first, k) : tree.least(level - 1, first, k);
      const double* const most = level == 0 ? least : least + BoxTree::kChildren;
      double low = least[0];
      double high = most[0];
      for (int n = 1; n < parts; ++n) {
        low = math::min(low, least[n]);
        high = math::max(high, most[n]);
      }
      tree.least(level, slot, k)[0] = low;
      tree.least(level, slot, k)[BoxTree::kChildren] = high;
    }
    std::int64_t least_row = tree.rows;
    for (std::int64_t n = first; n < first + parts; ++n) {
      least_row = lesser(least_row, level == 0 ? tree.row_at(n) : tree.least_row(level - 1, n));
    }
    tree.least_rows[tree.first_nodes[level] + slot] = static_cast<RowNumber>(least_row);
  }
};

}  // namespace

Buffer<Key> order_along(const Device& device, const HilbertCurve& curve, const Side& side) {
  const std::int64_t room = room_for_keys(side.rows);
  const auto list = device.allocate<Key>("points::order", room);
  const auto spare = device.allocate<Key>("points::spare_order", room);
  device.for_each("points::place_on_curve", ceil_div(side.rows, PlaceOnCurve::kRun),
                  PlaceOnCurve{curve, side, list.data()});
  const Sorted sorted = sort_keys(device, {list.data(), spare.data(), room}, side.rows);
  device.fence();
  return sorted == Sorted::in_spare ? spare : list;
}

OwnedTree::OwnedTree(const Device& device, const Side& side, int dimensions)
    : tree_{curve_round(device, side, dimensions, knots_), side.rows}, order_(order_along(device, tree_.curve, side)) {
  const auto slots = [&](int level) { return ceil_div(tree_.nodes(level), BoxTree::kChildren) * BoxTree::kChildren; };
  std::int64_t nodes = 0;
  do {
    tree_.first_nodes[tree_.levels] = nodes;
    nodes += slots(tree_.levels);
  } while (tree_.nodes(tree_.levels++) > BoxTree::kChildren);
  const std::int64_t places = tree_.nodes(0) * BoxTree::kLeafRows;
  coordinates_ = device.allocate<double>("points::leaves", places * dimensions);
  boxes_ = device.allocate<double>("points::boxes", 2 * nodes * dimensions);
  least_rows_ = device.allocate<RowNumber>("points::least_rows", nodes);
  leaf_rows_ = device.allocate<RowNumber>("points::leaf_rows", places);
  tree_.leaf_rows = leaf_rows_.data();
  tree_.order = order_.data();
  tree_.coordinates = coordinates_.data();
  tree_.boxes = boxes_.data();
  tree_.least_rows = least_rows_.data();
  device.for_each("points::fill_leaves", places, FillLeaves{tree_, side});
  for (int level = 0; level < tree_.levels; ++level)
    device.for_each("points::box_nodes", slots(level), BoxNodes{tree_, level});
}

}  // namespace everypair::detail::points
