// Launches the kernels of ../near_lists.hpp on a CPU.
#pragma once
#include "everypair/kernels/sum/near_lists.hpp"

namespace everypair::detail {

void measure_lists(const Device& device, const MeasureLists& pass, std::int64_t clusters);
void fill_lists(const Device& device, const FillLists& pass, std::int64_t clusters);

}  // namespace everypair::detail
