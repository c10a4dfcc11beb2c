// Runs searches as unevenly as the sweep may, and compares their columns.
#pragma once
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "everypair/jobs/search/searches.hpp"

namespace search_tests {

using Columns = std::vector<std::vector<double>>;
using MakeJob = std::function<std::unique_ptr<everypair::detail::Job>()>;

Columns columns_of(const std::vector<everypair::detail::Array>& arrays);

// All tiles in one batch.
Columns run_whole(const MakeJob& make);

// Two jobs take batches of odd sizes in a shuffled order, and now and then one's fold moves into the other's. The
// result comes from a third fold that is restored from the recipe, as in `merge`.
Columns run_scattered(const MakeJob& make);

// Empty where they are equal, else the first place at which they are not.
std::string difference(const Columns& found, const Columns& expected);

}  // namespace search_tests
