// A warp's matrix products, by the `mma` instructions of Ampere and later. A thread has four of the warp's 32 rows, one
// in each octet, and two adjacent columns of each octet of the result.
#pragma once
#include "everypair/kernels/sum/cuda/wgmma.hpp"

namespace everypair::detail {

// What an Operand<float> holds, and how many products of parts to take. Doubles have one.
enum class Parts : std::uint8_t { leading_halves, halves, tf32 };

// A block of 16 rows by 8 columns.
template <class Real>
using BlockSums = Real[4];

template <Parts kParts>
__device__ __forceinline__ void add_part(BlockSums<float>& sums, const std::uint32_t (&top)[2],
                                         const std::uint32_t (&bottom)[2], const std::uint32_t (&other)[2]) {
#define EVERYPAIR_MMA(shape, type)                                           \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type                \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(top[0]), "r"(bottom[0]), "r"(top[1]), "r"(bottom[1]), "r"(other[0]), "r"(other[1]))
  if constexpr (kParts == Parts::tf32) {
    EVERYPAIR_MMA("m16n8k8", "tf32");
  } else {
    EVERYPAIR_MMA("m16n8k16", "f16");
  }
#undef EVERYPAIR_MMA
}

__device__ __forceinline__ void add_whole(BlockSums<double>& sums, const double (&top)[2], const double (&bottom)[2],
                                          const double (&other)[2]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(top[0]), "d"(bottom[0]), "d"(top[1]), "d"(bottom[1]), "d"(other[0]), "d"(other[1]));
#else
#pragma unroll
  for (int n = 0; n < 4; ++n) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[n / 2 * 2]), "+d"(sums[n / 2 * 2 + 1])
        : "d"((n < 2 ? top : bottom)[n % 2]), "d"(other[n % 2]));
  }
#endif
}

// For the whole block. Calls `take(row, column, sum)` for the thread's share of the own rows times `kOctets` octets of
// columns: the partners in a stage of positions, or the weights in one of those.
//
// Tensor cores cut off where they would round. So each sum starts from zero, and the low parts come first.
template <Parts kParts, int kOctets, class Real, int kSteps, class Take>
__device__ __forceinline__ void multiply(const Operand<Real> (&own)[kWordOctets][kSteps], const Operand<Real>* stage,
                                         int lane, const Take& take) {
  constexpr bool kOfWeights = kParts == Parts::tf32;
  constexpr int kFirstPart = sizeof(Real) == 4 && kParts != Parts::leading_halves ? 0 : 2;
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
  if constexpr (sizeof(Real) == 4) {
    constexpr int kBlocks = kOfWeights ? 1 : 2;  // whose sums the registers hold
#pragma unroll
    for (int block = 0; block < 2; block += kBlocks)
      multiply_together<kOfWeights, kFirstPart, kOctets, kBlocks>(own, block, stage, take);
    return;
  }
#endif
  constexpr int kAtOnce = kOctets < 2 ? 1 : 2;
#pragma unroll
  for (int first = 0; first < kOctets; first += kAtOnce) {
    BlockSums<Real> sums[2 * kAtOnce] = {};
#pragma unroll
    for (int part = kFirstPart; part < 3; ++part) {
#pragma unroll
      for (int n = 0; n < kSteps * 2 * kAtOnce; ++n) {
        const int step = n / (2 * kAtOnce);
        const int block = n % (2 * kAtOnce);
        const int octet = first + block / 2;
        const Operand<Real>& top = own[block % 2 * 2][step];
        const Operand<Real>& bottom = own[block % 2 * 2 + 1][step];
        const Operand<Real> columns = load_operand(stage + (kOfWeights ? octet : step) * kPanelOperands,
                                                   (kOfWeights ? step : octet) * kWordRows + lane);
        if constexpr (sizeof(Real) == 8) {
          add_whole(sums[block], top.values, bottom.values, columns.values);
        } else {
          add_part<kParts>(sums[block], part == 1 ? top.low : top.high, part == 1 ? bottom.low : bottom.high,
                           part == 0 ? columns.low : columns.high);
        }
      }
    }
#pragma unroll
    for (int n = 0; n < 8 * kAtOnce; ++n) take(n % 8 / 2, 2 * (first + n / 8) + n % 2, sums[n / 4][n % 4]);
  }
}

// The tensor cores ignore the last bits of the low parts.
__device__ __forceinline__ Operand<float> operand_of(float a, float b) {
  const std::uint32_t high[2] = {__float_as_uint(a) & ~0x1FFFU, __float_as_uint(b) & ~0x1FFFU};
  return {{high[0], high[1]},
          {__float_as_uint(a - __uint_as_float(high[0])), __float_as_uint(b - __uint_as_float(high[1]))}};
}

__device__ __forceinline__ Operand<double> operand_of(double a, double b) { return {{a, b}}; }

}  // namespace everypair::detail
