// A caller's table as it lies, in any layout and on the host or the device, as DLPack describes one.
#pragma once
#include <array>

#include "everypair/core/array.hpp"

namespace everypair::detail {

// The element of row i and column k is `elements[i * strides[0] + k * strides[1]]`.
struct ArrayView {
  Array elements;  // with their type, place and owner
  std::array<std::int64_t, 2> shape{};
  std::array<std::int64_t, 2> strides{};
};

inline ArrayView column_view(const Array& values) { return {values, {values.size(), 1}, {1, values.size()}}; }

}  // namespace everypair::detail
