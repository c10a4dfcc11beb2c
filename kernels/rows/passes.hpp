// What one launch of a row kernel reads, and where its results go.
#pragma once
#include <cstdint>

#include "everypair/kernels/rows/axis.hpp"
#include "everypair/kernels/rows/row_kernel.hpp"

namespace everypair::detail {

// The lists lie in host memory, with an entry for each input of the kernel; the columns lie on the device.
struct RowInputs {
  const void* const* columns = nullptr;
  std::int64_t first = 0;      // the row with which the columns begin
  std::int64_t stride = 1;     // elements from one row to the next
  const Axis* axes = nullptr;  // where set, the inputs are coordinates of a grid
};

// A count is spread over this many words, so that threads seldom add to the same one.
inline constexpr int kCountShards = 256;

// Kokkos adds to this type in one instruction. For std::int64_t or unsigned long long it loops, which stalls a GPU
// where many threads meet.
struct Counters {
  std::uint64_t survivors;
  std::uint64_t not_finite[kCountShards];

  std::int64_t all_not_finite() const {
    std::uint64_t all = 0;
    for (const std::uint64_t shard : not_finite) all += shard;
    return static_cast<std::int64_t>(all);
  }
};

struct EvalPass {
  const void* space = nullptr;  // the Kokkos::DefaultExecutionSpace
  RowInputs inputs;
  std::int64_t first = 0;
  std::int64_t count = 0;
  void* outputs = nullptr;  // output k of row first + n is element k * pitch + n
  std::int64_t pitch = 0;
  Counters* counters = nullptr;  // gain the outputs that are NaN or infinite
};

// The cost is the score, negated where higher is better. -0 and 0 tie.
struct alignas(16) Candidate {
  double cost;
  std::int64_t row;

  EVERYPAIR_FUNCTION bool operator<(const Candidate& other) const {
    return cost < other.cost || (cost == other.cost && row < other.row);
  }
};

inline constexpr Candidate kBeforeEveryCandidate{-__builtin_huge_val(), -1};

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

// What a filter lets through, and where to. All lies in device memory.
struct FilterTarget {
  const Candidate* threshold =
      nullptr;  // what is worse than this is dropped; its cost is a number of the kernel's type
  Candidate* survivors = nullptr;
  std::int64_t capacity = 0;     // further survivors are counted, but not stored
  Counters* counters = nullptr;  // gain the survivors, and the scores that are NaN
};

struct FilterPass : FilterTarget {
  const void* space = nullptr;
  RowInputs inputs;
  StripSample sample;
  double sign = 1;    // cost = sign * score
  Candidate taken{};  // what is no worse than this is dropped too, for an earlier pass has found it
};

}  // namespace everypair::detail
