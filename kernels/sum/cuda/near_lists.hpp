// The lists of near_lists.hpp on an NVIDIA card.
#pragma once
#include "everypair/kernels/sum/near_lists.hpp"

namespace everypair::detail {

void measure_lists_by_warps(const Device& device, const MeasureLists& pass, std::int64_t clusters);
void fill_lists_by_warps(const Device& device, const FillLists& pass, std::int64_t clusters);

}  // namespace everypair::detail
