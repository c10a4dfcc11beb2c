// The exact loops over points on a CPU.
#pragma once
#include "everypair/kernels/points/loops.hpp"

// For a lambda in an inner loop, which GCC would otherwise call.
#define EVERYPAIR_INLINED __attribute__((always_inline))

namespace everypair::detail::points {

void direct_on_cpu(const Device& device, const DirectPass& pass);
void refine_on_cpu(const Device& device, const RefinePass& pass);
void traverse_on_cpu(const Device& device, const TreePass& pass);

void append_on_cpu(const Device& device, const AppendCandidates& pass);
void tighten_on_cpu(const Device& device, const TightenThresholds& pass);
void refine_lists_on_cpu(const Device& device, const TightenThresholds& pass, const AnyReducer& reducer);
inline constexpr ListLoops kListLoopsOnCpu{append_on_cpu, tighten_on_cpu, refine_lists_on_cpu};

// With the best matrix unit that this build and processor have.
const Loops& cpu_loops();

// Some dimensions of a row, as the exact arithmetic takes them, `stride` apart.
template <int kStride = 1>
void read_row(const Side& side, std::int64_t dimensions, RowNumber row, std::int64_t first, int count,
              double* __restrict to) {
  side.with_values([&](const auto* values) {
    const auto* const from = values + row * dimensions + first;
    for (int k = 0; k < count; ++k) to[k * kStride] = widen(from[k]);
  });
  if (side.scales == nullptr) return;
  for (int k = 0; k < count; ++k) to[k * kStride] *= side.scales[row];
}

}  // namespace everypair::detail::points
