// Packs rows as halves, eight lanes to a row. Bound by memory and by conversions.
#include "everypair/kernels/points/cuda/halves.hpp"

#include <cuda_fp16.h>

namespace everypair::detail::points {
namespace {

constexpr int kPieces = kLineBytes / kPieceBytes;
constexpr int kPieceDepth = kSlabDepth / kPieces;

struct PackHalves {
  PackPass pass;

  EVERYPAIR_DEVICE void operator()(std::uint32_t n) const {
    const std::int64_t place = std::int64_t{n} * (kLanes / kPieces) + lane() / kPieces;
    const int piece = lane() % kPieces;
    const int slabs = slabs_of(pass.bounds.dimensions);
    const bool exists = place < pass.side.rows;
    const RowNumber row = exists ? pass.side.row_at(place) : 0;
    const RowFactors factors(pass.side, row);
    char* const to =
        static_cast<char*>(pass.packed) + first_slab_byte(place, slabs) + piece_byte(place % kBlockRows, piece);
    double squares = 0;
    double residuals = 0;
    for (int slab = 0; slab < slabs; ++slab) {
      *reinterpret_cast<uint4*>(to + slab * kSlabBytes) =
          round_piece(row, factors, slab * kSlabDepth + piece * kPieceDepth, squares, residuals);
    }
    for (int apart = 1; apart < kPieces; apart *= 2) {
      squares += __shfl_xor_sync(kAllLanes, squares, apart);
      residuals += __shfl_xor_sync(kAllLanes, residuals, apart);
    }
    // An element that overflowed leaves an infinite residual, and would make its products NaN.
    const bool fits = residuals < HUGE_VAL;
    for (int slab = 0; !fits && slab < slabs; ++slab) *reinterpret_cast<uint4*>(to + slab * kSlabBytes) = {};
    if (piece != 0) return;
    if (!exists) return pass.bounds.set_padding(place);
    if (!fits) return pass.bounds.set_unbounded(place);
    pass.bounds.set(place, factors, squares, residuals);
  }

  // Subnormal halves become 0, so that nothing need be assumed of how they are multiplied.
  EVERYPAIR_DEVICE uint4 round_piece(RowNumber row, const RowFactors& factors, int first, double& squares,
                                     double& residuals) const {
    const auto dimensions = static_cast<int>(pass.bounds.dimensions);
    double elements[kPieceDepth];
    pass.side.with_values([&](const auto* values) {
#pragma unroll
      for (int n = 0; n < kPieceDepth; ++n) {
        elements[n] = widen(values[std::int64_t{row} * dimensions + min(first + n, dimensions - 1)]);
      }
    });
    std::uint32_t words[kPieceDepth / 2] = {};
#pragma unroll
    for (int n = 0; n < kPieceDepth; ++n) {
      const double z =
          first + n < dimensions ? (factors(elements[n]) - pass.frame.centre[first + n]) * pass.frame.scale : 0;
      const __half rounded = __float2half_rn(fabs(z) < 0x1p-14 ? 0.0F : static_cast<float>(z));
      const double residual = z - __half2float(rounded);
      squares = fma(z, z, squares);
      residuals = fma(residual, residual, residuals);
      words[n / 2] |= std::uint32_t{__half_as_ushort(rounded)} << n % 2 * 16;
    }
    return {words[0], words[1], words[2], words[3]};
  }
};

}  // namespace

void pack_halves(const Device& device, const PackPass& pass) {
  tensor::launch_warps("everypair::points::pack", device, padded_rows(pass.side.rows) / (kLanes / kPieces),
                       PackHalves{pass});
}

}  // namespace everypair::detail::points
