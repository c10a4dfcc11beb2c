// What a launch of the tree's traversal is given.
#pragma once
#include "everypair/kernels/points/tiles.hpp"
#include "everypair/kernels/points/tree/node_groups.hpp"

namespace everypair::detail::points {

class BinTable;

// The queries that have the numbers from `first` to `end`.
struct TreePass {
  static constexpr std::int64_t kTileQueries = 256;

  Pairs pairs;
  AnyReducer reducer;
  BoxTree tree;
  const Key* order;  // of the queries along the curve; null where they go by their rows
  std::int64_t first;
  std::int64_t end;
  std::uint64_t* evaluated;  // kCountShards words, which gain the pairs whose sums were computed

  // Tile n holds the run of `order` that has the number n * stride, modulo the tiles.
  std::uint64_t stride = 1;

  // Only the rows of the hits' patch are queries, and each meets all its partners. Otherwise, within one set, a
  // query meets those later on the curve, unless it owns what they give.
  bool by_patch = false;

  const BinTable* bin_table = nullptr;  // on the host, for a histogram of not too many bins
  const NodeLabel* labels = nullptr;    // of every node, where there are groups

  // In `order`. It may be past the last query.
  EVERYPAIR_FUNCTION std::int64_t place_of_query(std::int64_t n) const {
    if (stride == 1) return n;
    const auto tiles = static_cast<std::uint64_t>(ceil_div(pairs.queries.rows, kTileQueries));
    return static_cast<std::int64_t>(n / kTileQueries * stride % tiles) * kTileQueries + n % kTileQueries;
  }

  EVERYPAIR_FUNCTION RowNumber query_at(std::int64_t place) const {
    if (kOnHost && order == tree.order) return tree.row_at(place);  // in a quarter of the bytes
    return static_cast<RowNumber>(order != nullptr ? order[place].index : place);
  }

  EVERYPAIR_FUNCTION bool wants(RowNumber i) const {
    return !by_patch || (i >= reducer.hits.rule.patch.first_row && i < reducer.hits.rule.patch.end_row);
  }

  // Where in the tree the query at this place starts: at itself, or at the first point that is no earlier on the curve.
  EVERYPAIR_FUNCTION std::int64_t start_of(std::int64_t place) const {
    if (order == tree.order) return place;
    const Key key = order != nullptr ? order[place] : Key{tree.curve(pairs.queries, query_at(place)), query_at(place)};
    std::int64_t low = 0;
    for (std::int64_t left = tree.rows; left > 1; left -= left / 2) {
      low += tree.order[low + left / 2 - 1] < key ? left / 2 : 0;
    }
    return low;
  }
};

}  // namespace everypair::detail::points
