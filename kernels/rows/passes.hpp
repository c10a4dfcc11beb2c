// What one launch of a row kernel reads, and where its results go.
#pragma once
#include <cstdint>

#include "everypair/kernels/reducers/candidate_buffer.hpp"
#include "everypair/kernels/rows/axis.hpp"
#include "everypair/kernels/rows/row_kernel.hpp"

namespace everypair::detail {

class Device;

// The lists lie in host memory, with an entry for each input of the kernel; the columns lie on the device.
struct RowInputs {
  const void* const* columns = nullptr;
  std::int64_t first = 0;      // the row with which the columns begin
  std::int64_t stride = 1;     // elements from one row to the next
  const Axis* axes = nullptr;  // where set, the inputs are coordinates of a grid
};

struct EvalPass {
  const Device* device = nullptr;
  RowInputs inputs;
  std::int64_t first = 0;
  std::int64_t count = 0;
  void* outputs = nullptr;  // output k of row first + n is element k * pitch + n
  std::int64_t pitch = 0;
  Counters* counters = nullptr;  // gain the outputs that are NaN or infinite
  const void* code = nullptr;    // the kernel's
};

// A row's cost is its score, negated where higher is better. Its key orders by cost, then by row. -0 and 0 tie, so the
// sign of a zero is kept in the lowest bit of the index. Row -1 comes before every other.
EVERYPAIR_FUNCTION Key row_key(double cost, std::int64_t row) {
  const bool negative_zero = __builtin_bit_cast(std::uint64_t, cost) == std::uint64_t{1} << 63;
  return {score_of_number(cost), static_cast<std::uint64_t>(row + 1) << 1 | (negative_zero ? 1 : 0)};
}
EVERYPAIR_FUNCTION std::int64_t row_of(const Key& key) { return static_cast<std::int64_t>(key.index >> 1) - 1; }
EVERYPAIR_FUNCTION double cost_of(const Key& key) {
  return key.score == kScoreOfZero && (key.index & 1) != 0 ? -0.0 : number_of_score(key.score);
}

// One strip out of every `sparseness`, a power of two. Which one is scrambled, so that no period of the data escapes.
struct StripSample {
  std::int64_t first = 0;
  std::int64_t rows = 0;
  std::int64_t sparseness = 1;

  EVERYPAIR_FUNCTION std::int64_t strips() const { return (rows - 1) / (sparseness * kStripRows) + 1; }

  // In rows after `first`. The last strip may begin past the end.
  EVERYPAIR_FUNCTION std::int64_t offset(std::int64_t strip) const {
    std::uint32_t mixed = static_cast<std::uint32_t>(strip + 1) * 0x9E3779B1U;
    mixed = (mixed ^ (mixed >> 15U)) * 0x85EBCA6BU;
    return (strip * sparseness + ((mixed >> 8U) & (sparseness - 1))) * kStripRows;
  }
};

// The cost in the threshold is a number of the kernel's type.
struct FilterPass : CandidateBuffer {
  const Device* device = nullptr;
  RowInputs inputs;
  StripSample sample;
  double sign = 1;             // cost = sign * score
  Key taken{};                 // keys up to this are dropped too, for an earlier pass has found them
  const void* code = nullptr;  // the kernel's
};

}  // namespace everypair::detail
