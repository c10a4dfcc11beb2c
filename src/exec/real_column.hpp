// Points a kernel at a column of floats or doubles, which has a value for each row or one for all.
#pragma once
#include <vector>

#include "everypair/exec/device.hpp"
#include "everypair/kernels/real_column.hpp"

namespace everypair::detail {

// Where it lies. A column of one value lies on the host, and an empty one is read as zeros.
inline RealColumn real_column(const Array& column) {
  if (column.size() > 1) return {column.data(), column.type() == Type::f32};
  return {.shared = column.size() == 1 ? column.as<const double>()[0] : 0};
}

// On the device. `kept` gains what had to be copied.
inline RealColumn real_column(const Device& device, const Array& column, std::vector<Array>& kept) {
  return real_column(column.size() > 1 ? kept.emplace_back(device.upload("column", column)) : column);
}

}  // namespace everypair::detail
