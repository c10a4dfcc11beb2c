// Points of few dimensions in the order of a space-filling curve, with a box round each run of them, a box round each
// run of those boxes, and so on up: a packed Hilbert R-tree.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/kernels/points/tree/hilbert.hpp"

namespace everypair::detail::points {

// The arrays lie on the device. Siblings lie side by side, so that vectors take them at once.
struct BoxTree {
  static constexpr int kLeafBits = 4;
  static constexpr int kLeafRows = 1 << kLeafBits;
  static constexpr int kChildBits = 3;
  static constexpr int kChildren = 1 << kChildBits;
  static constexpr int kMostLevels = 9;  // for 2^31 rows

  HilbertCurve curve;
  std::int64_t rows = 0;
  int levels = 0;                              // of which the first has the leaves, and the last one family
  std::int64_t first_nodes[kMostLevels] = {};  // of each level, among all nodes
  const Key* order = nullptr;                  // at each place, the place along the curve and the row
  double* coordinates = nullptr;               // leaves x dimensions x kLeafRows
  double* boxes = nullptr;                     // families x dimensions x (least, most) x kChildren
  RowNumber* least_rows = nullptr;             // of each node
  RowNumber* leaf_rows = nullptr;              // leaves x kLeafRows

  EVERYPAIR_FUNCTION RowNumber row_at(std::int64_t place) const { return leaf_rows[place]; }

  EVERYPAIR_FUNCTION static int place_bits(int level) { return kLeafBits + level * kChildBits; }
  EVERYPAIR_FUNCTION std::int64_t nodes(int level) const { return ((rows - 1) >> place_bits(level)) + 1; }
  EVERYPAIR_FUNCTION std::int64_t rows_in(int level, std::int64_t node) const {
    const std::int64_t left = rows - (node << place_bits(level));
    return left >> place_bits(level) != 0 ? std::int64_t{1} << place_bits(level) : left;
  }

  EVERYPAIR_FUNCTION double* coordinate(std::int64_t place, int k) const {
    return coordinates + ((place >> kLeafBits) * curve.dimensions + k) * kLeafRows + (place & (kLeafRows - 1));
  }

  // The most is kChildren further on.
  EVERYPAIR_FUNCTION double* least(int level, std::int64_t node, int k) const {
    const std::int64_t family = (first_nodes[level] + node) >> kChildBits;
    return boxes + (family * curve.dimensions + k) * 2 * kChildren + (node & (kChildren - 1));
  }

  EVERYPAIR_FUNCTION RowNumber least_row(int level, std::int64_t node) const {
    return least_rows[first_nodes[level] + node];
  }

  // No two points of the node have a higher sum.
  EVERYPAIR_FUNCTION double most_sum_within(const Distance& distance, int level, std::int64_t node) const {
    const auto overlap = [&](int k) { return least(level, node, k)[0] - least(level, node, k)[kChildren]; };
    return distance.most_sum<double>(curve, overlap, overlap);
  }
};

// Checkpoints and parts number their tiles in the tree's order, and know it by this name. Another order needs another.
inline constexpr const char* kTreeOrder = "along Hilbert's curve in a sub-cube";

class OwnedTree {
 public:
  OwnedTree(const Device& device, const Side& side, int dimensions);

  static std::int64_t bytes(std::int64_t rows, std::int64_t dimensions) {
    return rows * (2 * std::int64_t{sizeof(Key)} + 10 * dimensions + 5);
  }

  const BoxTree& view() const { return tree_; }

 private:
  Array knots_;
  BoxTree tree_;
  Buffer<Key> order_;
  Buffer<double> coordinates_;
  Buffer<double> boxes_;
  Buffer<RowNumber> least_rows_;
  Buffer<RowNumber> leaf_rows_;
};

// Each row's place along the curve and its number, ascending.
Buffer<Key> order_along(const Device& device, const HilbertCurve& curve, const Side& side);

}  // namespace everypair::detail::points
