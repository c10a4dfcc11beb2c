// The loops over points for NVIDIA cards from Ampere on.
#pragma once
#include <span>

#include "everypair/kernels/points/loops.hpp"

namespace everypair::detail::points {

// One for each kind of matrix instruction in this build, the best first.
std::span<const Loops> cuda_loops();

}  // namespace everypair::detail::points
