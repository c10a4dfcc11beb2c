// Makes the operands of the tensor cores from a product's packed positions and weights.
#pragma once
#include <vector>

#include "everypair/exec/device.hpp"
#include "everypair/kernels/sum/work.hpp"

namespace everypair::detail {

struct SplitWork {
  const Device& device;
  Type real;
  std::int64_t rows;  // before padding
  std::int64_t columns;
  Products& products;        // gains the operands
  std::vector<Array>& kept;  // and this their memory
};

void split_operands(const SplitWork& work);

}  // namespace everypair::detail
