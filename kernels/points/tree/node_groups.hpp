// Which nodes of a tree lie within one group, so that a query of that group passes them by. Where groups are clumps, as
// the components of a spanning tree are, a query would otherwise meet all of its own.
#pragma once
#include "everypair/kernels/points/tiles.hpp"
#include "everypair/kernels/points/tree/box_tree.hpp"

namespace everypair::detail::points {

struct NodeLabel {
  std::int64_t label;      // of one of its points
  std::int64_t differing;  // the bits in which any other's differs from that

  EVERYPAIR_FUNCTION bool is_skipped_by(const Skips& skips, std::int64_t other) const {
    return skips.share_a_group((label ^ other) | differing);
  }
};

// A level at a time, from the leaves up.
struct LabelNodes {
  BoxTree tree;
  const std::int64_t* groups;
  int level;
  NodeLabel* labels;

  KOKKOS_FUNCTION void operator()(std::int64_t node) const {
    const auto part = [&](std::int64_t n) {
      return level == 0 ? NodeLabel{groups[tree.row_at(n)], 0} : labels[tree.first_nodes[level - 1] + n];
    };
    const int parts = level == 0 ? BoxTree::kLeafRows : BoxTree::kChildren;
    const std::int64_t end = lesser((node + 1) * parts, level == 0 ? tree.rows : tree.nodes(level - 1));
    NodeLabel all = part(node * parts);
    for (std::int64_t n = node * parts + 1; n < end; ++n) {
      const NodeLabel one = part(n);
      all.differing |= one.differing | (one.label ^ all.label);
    }
    labels[tree.first_nodes[level] + node] = all;
  }
};

// In the order of the tree's nodes.
inline Buffer<NodeLabel> label_nodes(const Device& device, const BoxTree& tree, const std::int64_t* groups) {
  auto labels = device.allocate<NodeLabel>("points::labels", tree.first_nodes[tree.levels - 1] + BoxTree::kChildren);
  for (int level = 0; level < tree.levels; ++level) {
    device.for_each("points::label_nodes", tree.nodes(level), LabelNodes{tree, groups, level, labels.data()});
  }
  return labels;
}

}  // namespace everypair::detail::points
