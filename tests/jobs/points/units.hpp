// Every filter that this build has, and on a CPU also those of other processors, with their instructions modelled.
#pragma once
#include <vector>

#include "everypair/kernels/points/loops.hpp"

namespace point_tests {

// The build's own comes first.
std::vector<const everypair::detail::points::Loops*> all_filters();

}  // namespace point_tests
