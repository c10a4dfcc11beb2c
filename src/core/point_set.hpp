// Points as the readers hand them over.
#pragma once
#include <cstdint>

#include "everypair/core/array.hpp"

namespace everypair::detail {

inline constexpr std::int64_t kMostPointDimensions = 65536;

struct PointSet {
  std::int64_t rows = 0;
  std::int64_t dimensions = 0;
  Array values;  // row by row: f64, f32, or u16 that holds the bits of IEEE half precision

  std::int64_t bytes() const { return values.size() * static_cast<std::int64_t>(size_of(values.type())); }
};

}  // namespace everypair::detail
