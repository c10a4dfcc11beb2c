// Rows rounded to half precision, laid out as tensor cores read them from shared memory.
#pragma once
#include "everypair/kernels/points/cuda/exact.hpp"

namespace everypair::detail::points {

// A slab is 64 dimensions of 128 rows, and the slabs of those rows follow each other. Within it each row has a line of
// eight pieces, whose order is permuted by the row (NVIDIA's 128-byte swizzle).
inline constexpr int kSlabDepth = 64;
inline constexpr int kPieceBytes = 16;
inline constexpr int kLineBytes = 2 * kSlabDepth;
inline constexpr int kSlabBytes = kBlockRows * kLineBytes;

EVERYPAIR_FUNCTION int slabs_of(std::int64_t dimensions) { return static_cast<int>(ceil_div(dimensions, kSlabDepth)); }

// Of the slabs that hold this place.
EVERYPAIR_FUNCTION std::int64_t first_slab_byte(std::int64_t place, int slabs) {
  return place / kBlockRows * slabs * kSlabBytes;
}
EVERYPAIR_FUNCTION int piece_byte(int row, int piece) { return row * kLineBytes + (piece ^ row % 8) * kPieceBytes; }

// One step of a block: a slab of its rows, and two of its columns.
inline constexpr int kStageBytes = 3 * kSlabBytes;

void pack_halves(const Device& device, const PackPass& pass);

// The filters. `wgmma` is in a build for Hopper alone.
void filter_by_mma(const Device& device, const FilterPass& pass);
void filter_by_wgmma(const Device& device, const FilterPass& pass);

// A filter keeps a multiprocessor to itself, with more shared memory than Kokkos gives a team.
void launch_filter(const char* label, const Device& device, void (*kernel)(FilterPass), int threads, int shared_bytes,
                   const FilterPass& pass);

}  // namespace everypair::detail::points
