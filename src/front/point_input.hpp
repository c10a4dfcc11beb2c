// The tables of a search on points.
#pragma once
#include "everypair/front/search_input.hpp"

namespace everypair::detail {

// A caller's array that is points as it lies: one unnamed field of reals, row by row.
std::optional<PointSet> points_in_place(const Input& input);

// Whether the position is every column, in order, of any input that is `points_in_place`. No reader then looks at its
// values, so they may lie on the device.
bool reads_whole_rows(const SearchRequest& request);

// Collective. Gives the search its rows, groups, axes, space and weight, and with a formula its metric. `input` stands
// for the request's. Where the call only compiles, the rows stay empty.
void read_points(const Call& call, const SearchRequest& request, const Input& input, Search& search,
                 Presentation& presentation);

}  // namespace everypair::detail
