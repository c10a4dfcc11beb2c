// Puts each row's list of neighbours in descending order on a GPU, where the lists are too long for a thread each.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/kernels/reducers/neighbour_lists.hpp"

namespace everypair::detail::tensor {

void sort_long_lists(const Device& device, const PackedLists& lists, std::int64_t first_row, std::int64_t rows);
void sort_long_lists(const Device& device, const WideLists& lists, std::int64_t first_row, std::int64_t rows);

}  // namespace everypair::detail::tensor
