// A column of floats or doubles as a kernel reads it, and what the checks of a sum need to know of one.
#pragma once
#include <cfloat>
#include <cstdint>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail {

struct RealColumn {
  const void* values = nullptr;  // null where `shared` stands for every row
  bool is_single = false;
  double shared = 0;

  EVERYPAIR_FUNCTION double operator[](std::int64_t row) const {
    if (values == nullptr) return shared;
    return is_single ? static_cast<const float*>(values)[row] : static_cast<const double*>(values)[row];
  }
};

// The bounds are of the finite values.
struct ColumnFacts {
  double low = DBL_MAX;
  double high = -DBL_MAX;
  double least = DBL_MAX;  // magnitude, other than 0
  bool is_finite = true;
  bool fits_single = true;  // with no rounding

  EVERYPAIR_FUNCTION void add(double value) {
    const double size = value < 0 ? -value : value;
    if (!(size <= DBL_MAX)) {
      is_finite = false;
      return;
    }
    add({value, value, size > 0 ? size : DBL_MAX, true, size <= FLT_MAX && static_cast<float>(value) == value});
  }

  EVERYPAIR_FUNCTION void add(const ColumnFacts& other) {
    low = other.low < low ? other.low : low;
    high = other.high > high ? other.high : high;
    least = other.least < least ? other.least : least;
    is_finite = is_finite && other.is_finite;
    fits_single = fits_single && other.fits_single;
  }
};

}  // namespace everypair::detail
