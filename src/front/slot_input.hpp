// The way from a search's options to rows of slots.
#pragma once
#include "everypair/front/search_input.hpp"

namespace everypair::detail {

// Collective. For a search whose metric is one of slots: fills in its rows, groups and preferences.
void take_slots(const Call& call, const SearchRequest& request, Search& search, Presentation& presentation);

}  // namespace everypair::detail
