// A rectangle of pairs.
#pragma once
#include <cstdint>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail {

EVERYPAIR_FUNCTION std::int64_t lesser(std::int64_t a, std::int64_t b) { return a < b ? a : b; }
EVERYPAIR_FUNCTION std::int64_t greater(std::int64_t a, std::int64_t b) { return a < b ? b : a; }

EVERYPAIR_FUNCTION std::int64_t ceil_div(std::int64_t dividend, std::int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

// Rows i in [first_row, end_row) against rows j in [first_column, end_column). One that an engine is given is never
// empty, and its first column is a multiple of kColumnStep, at which the blocks of every kernel start.
struct Patch {
  static constexpr std::int64_t kColumnStep = 512;

  std::int64_t first_row = 0;
  std::int64_t end_row = 0;
  std::int64_t first_column = 0;
  std::int64_t end_column = 0;
  bool upper = false;  // only j > i

  EVERYPAIR_FUNCTION std::int64_t first_column_of(std::int64_t i) const {
    return upper && i >= first_column ? i + 1 : first_column;
  }

  // The pairs in the rows before i, which is also the place of row i's first pair in (i, j) order. For a patch that has
  // one row or spans all columns.
  EVERYPAIR_FUNCTION std::int64_t pairs_before(std::int64_t i) const {
    const std::int64_t rows = i - first_row;
    return rows * (end_column - first_column_of(first_row)) - (upper ? rows * (rows - 1) / 2 : 0);
  }
  EVERYPAIR_FUNCTION std::int64_t pairs() const { return pairs_before(end_row); }
};

}  // namespace everypair::detail
