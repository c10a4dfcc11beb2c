// The reducer that unites the rows of each pair, by union-find without locks.
#pragma once
#include <Kokkos_Core.hpp>

#include "everypair/kernels/atomics.hpp"
#include "everypair/kernels/reducers/scores.hpp"

namespace everypair::detail {

// A parent is never above its child, so a root is the first row of its tree.
struct Forest {
  static constexpr bool kRanksBothRows = false;

  RowNumber* parents;

  EVERYPAIR_FUNCTION static Threshold threshold(RowNumber /*i*/, RowNumber /*j*/) { return kAllPass; }

  template <class Pair>
  EVERYPAIR_FUNCTION void take(const Pair& pair) const {
    unite(pair.i, pair.j);
  }

  EVERYPAIR_FUNCTION RowNumber root(RowNumber row) const {
    for (RowNumber parent = fresh_load(parents + row); parent != row;) {
      const RowNumber above = fresh_load(parents + parent);
      // Any ancestor is a right parent for a row that is no root, so racing writes do no harm.
      if (above != parent) fresh_store(parents + row, above);
      row = parent;
      parent = above;
    }
    return row;
  }

  // Returns the root of both.
  EVERYPAIR_FUNCTION RowNumber unite(RowNumber a, RowNumber b) const {
    while (true) {
      a = root(a);
      b = root(b);
      const RowNumber low = a < b ? a : b;
      const RowNumber high = a < b ? b : a;
      if (a == b || Kokkos::atomic_compare_exchange(parents + high, high, low) == high) return low;
    }
  }
};

struct MakeEachRowARoot {
  Forest forest;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const { forest.parents[row] = static_cast<RowNumber>(row); }
};

struct AbsorbForest {
  Forest forest;
  const RowNumber* rows;
  const RowNumber* parents;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const { forest.unite(rows[n], parents[n]); }
};

struct ListRoots {
  Forest forest;
  std::int64_t* roots;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const { roots[row] = forest.root(static_cast<RowNumber>(row)); }
};

}  // namespace everypair::detail
