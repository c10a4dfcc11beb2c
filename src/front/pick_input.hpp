// The inputs of `pick`: the rows to pick from, those that are held already, and the first pick.
#pragma once
#include "everypair/front/search_input.hpp"

namespace everypair::detail {

// Collective. The request's queries are the rows that are held, and go to `picks`. Returns the input's own comparison.
Comparison read_picking(const Call& call, const SearchRequest& request, Presentation& presentation, PickRequest& picks);

// The first row with this id, or with it before the first blank; else the row of this number.
std::int64_t find_first_pick(const std::string& name, const Labels& ids, const Comparison& comparison);

}  // namespace everypair::detail
