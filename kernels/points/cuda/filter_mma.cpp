// The filter on cards other than Hopper, where each warp multiplies its strip alone while the next stage is copied.
// Bound by shared memory, from which every warp reads all the columns.
#include "everypair/kernels/points/cuda/strip_test.hpp"

namespace everypair::detail::points {
namespace {

constexpr int kMmaThreads = kFilterWarps * kLanes;

// Four matrices of 8 by 8 halves. Each lane names one row of one of them.
EVERYPAIR_DEVICE uint4 load_matrices(std::uint32_t address) {
  uint4 words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "r"(address)
               : "memory");
  return words;
}

EVERYPAIR_DEVICE void multiply_octet(float (&sums)[4], uint4 rows, std::uint32_t low, std::uint32_t high) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(low), "r"(high));
}

EVERYPAIR_DEVICE void multiply_stage(StripProducts& products, std::uint32_t stage, int strip) {
  const int own = flat_lane();
#pragma unroll
  for (int piece = 0; piece < kLineBytes / kPieceBytes; piece += 2) {
    const uint4 rows = load_matrices(stage + piece_byte(strip * kStripRows + own % 16, piece + own / 16));
    const std::uint32_t first = stage + kSlabBytes + piece_byte(own / 16 * 8 + own % 8, piece + own / 8 % 2);
#pragma unroll
    for (int octet = 0; octet < kStripOctets; octet += 2) {
      const uint4 columns = load_matrices(first + 8 * octet * kLineBytes);
      multiply_octet(products.values[octet], rows, columns.x, columns.y);
      multiply_octet(products.values[octet + 1], rows, columns.z, columns.w);
    }
  }
}

EVERYPAIR_DEVICE void fetch_stage(std::uint32_t stage, const FilterPass& pass, const BlockPlace& block, int slab) {
  const int slabs = slabs_of(pass.dimensions);
#pragma unroll
  for (int part = 0; part < 3; ++part) {
    const char* const from = static_cast<const char*>(part == 0 ? pass.rows.packed : pass.columns.packed) +
                             first_slab_byte(part == 0 ? block.top : block.left + (part - 1) * kBlockRows, slabs) +
                             slab * kSlabBytes + threadIdx.x * kPieceBytes;
    const std::uint32_t to = stage + part * kSlabBytes + threadIdx.x * kPieceBytes;
#pragma unroll
    for (int byte = 0; byte < kSlabBytes; byte += kMmaThreads * kPieceBytes) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + byte), "l"(from + byte) : "memory");
    }
  }
}

EVERYPAIR_DEVICE BlockPlace block_from(const Blocks& blocks, std::int64_t number) {
  for (; number < blocks.count(); number += gridDim.x) {
    if (const Patch block = blocks[number]; !is_empty(block)) return BlockPlace::of(number, block);
  }
  return {BlockPlace::kNone};
}

template <bool kForBothRows>
__global__ __launch_bounds__(kMmaThreads, 1) void mma_filter(const __grid_constant__ FilterPass pass) {
  extern __shared__ uint4 two_stages[];
  const auto stages = static_cast<std::uint32_t>(__cvta_generic_to_shared(two_stages));
  const auto strip = static_cast<int>(threadIdx.x / kLanes);
  const int slabs = slabs_of(pass.dimensions);
  StripTest<kForBothRows> test(pass, strip);
  BlockPlace block = block_from(pass.blocks, blockIdx.x);
  if (block.number != BlockPlace::kNone) fetch_stage(stages, pass, block, 0);
  for (int filled = 0; block.number != BlockPlace::kNone;) {
    const BlockPlace next = block_from(pass.blocks, std::int64_t{block.number} + gridDim.x);
    StripProducts products{};
    for (int slab = 0; slab < slabs; ++slab, filled ^= 1) {
      asm volatile("cp.async.wait_all;" ::: "memory");
      __syncthreads();
      const std::uint32_t other = stages + (filled ^ 1) * kStageBytes;
      if (slab + 1 < slabs) {
        fetch_stage(other, pass, block, slab + 1);
      } else if (next.number != BlockPlace::kNone) {
        fetch_stage(other, pass, next, 0);
      }
      multiply_stage(products, stages + filled * kStageBytes, strip);
    }
    test(products, block,
         {pass.rows.low + block.top, pass.rows.reach + block.top, pass.columns.low + block.left,
          pass.columns.reach + block.left});
    block = next;
  }
  test.finish();
}

}  // namespace

void filter_by_mma(const Device& device, const FilterPass& pass) {
  launch_filter("everypair::points::mma_filter", device, pass.for_both_rows ? mma_filter<true> : mma_filter<false>,
                kMmaThreads, 2 * kStageBytes, pass);
}

}  // namespace everypair::detail::points
