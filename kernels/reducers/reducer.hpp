// What a search does with its pairs. A reducer is a few pointers to device memory, which belongs to a job or its fold,
// and goes by the rows' own numbers, whatever order a source works in.
//
// Any source can feed a reducer that has
//   threshold(i, j)   the highest score that row i can still use with the rows from j on
//   kRanksBothRows    whether, within one set, a pair may matter to row j though it is past row i's threshold
//   take(pair)        called once, from any thread, for each pair that passes the limit and may matter
// A pair has `i`, `j`, `score()`, `value()`, and `for_both_rows`, which says that (j, i) will not come too.
//
// A source may have a quicker loop for some reducer. Between calls a reducer may gain what other ranks found, or be
// emptied into another rank's; a threshold that a source remembers stays valid through both.
#pragma once
#include <variant>

#include "everypair/kernels/reducers/counts.hpp"
#include "everypair/kernels/reducers/dense_values.hpp"
#include "everypair/kernels/reducers/hits.hpp"
#include "everypair/kernels/reducers/neighbour_lists.hpp"
#include "everypair/kernels/reducers/union_find.hpp"

namespace everypair::detail {

using Reducer = std::variant<PackedLists, WideLists, BestPairs, Hits, RowCounts, Forest, HistogramBins, DenseValues>;

template <class... Kinds>
bool is_one_of(const Reducer& reducer) {
  return (std::holds_alternative<Kinds>(reducer) || ...);
}

// These take exactly the pairs that pass the limit, in any order, so a source may find them in any way.
inline bool goes_by_limit_alone(const Reducer& reducer) { return is_one_of<Hits, RowCounts, Forest>(reducer); }

}  // namespace everypair::detail
