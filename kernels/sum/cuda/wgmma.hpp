// The products of floats on Hopper, where a block's four warps multiply together and read shared memory once. Other
// warps compute meanwhile, which they cannot beside `mma`: with that, 64 weights take 1.4 times as long.
#pragma once
#include "everypair/kernels/sum/cuda/operands.hpp"

namespace everypair::detail {

#define EVERYPAIR_OCTET(n) "+f"(sums[n][0]), "+f"(sums[n][1]), "+f"(sums[n][2]), "+f"(sums[n][3])
#define EVERYPAIR_INPUTS \
  "r"(top[0]), "r"(bottom[0]), "r"(top[1]), "r"(bottom[1]), "l"(columns), "n"(kAdds ? 1 : 0) : "memory"
#define EVERYPAIR_WIDE(shape, last)                                                                        \
  asm volatile("wgmma.mma_async.sync.aligned." shape                                                       \
               " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, {%16, %17, %18, " \
               "%19}, %20, %21, 1, 1" last ";"                                                             \
               : EVERYPAIR_OCTET(0), EVERYPAIR_OCTET(1), EVERYPAIR_OCTET(2), EVERYPAIR_OCTET(3)            \
               : EVERYPAIR_INPUTS)

template <bool kOfWeights, bool kAdds, int kOctets>
__device__ __forceinline__ void start_product(float (&sums)[kOctets][4], const std::uint32_t (&top)[2],
                                              const std::uint32_t (&bottom)[2], std::uint64_t columns) {
  if constexpr (!kOfWeights) {
    EVERYPAIR_WIDE("m64n32k16.f32.f16.f16", ", 0");
  } else if constexpr (kOctets == 4) {
    EVERYPAIR_WIDE("m64n32k8.f32.tf32.tf32", "");
  } else {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n16k8.f32.tf32.tf32 {%0, %1, %2, %3, %4, %5, %6, %7}, {%8, %9, %10, %11}, "
        "%12, %13, 1, 1;"
        : EVERYPAIR_OCTET(0), EVERYPAIR_OCTET(1)
        : EVERYPAIR_INPUTS);
  }
}

#undef EVERYPAIR_WIDE
#undef EVERYPAIR_INPUTS
#undef EVERYPAIR_OCTET

// As `multiply`, from the product of parts that has this number.
template <bool kOfWeights, int kFirstPart, int kOctets, int kSteps, class Take>
__device__ __forceinline__ void multiply_together(const Operand<float> (&own)[kWordOctets][kSteps],
                                                  const Operand<float>* stage, const Take& take) {
  // A descriptor says, in units of 16 bytes, where the columns start, and how far apart their halves and octets lie.
  constexpr int kPlane = kPanelOperands / 4;
  constexpr int kOctetStep = kOfWeights ? kPanelOperands : kWordRows / 4;
  constexpr int kDepthStep = kOfWeights ? kWordRows / 4 : kPanelOperands;
  const unsigned first = static_cast<unsigned>(__cvta_generic_to_shared(stage)) % (1U << 18) / 16 | kPlane << 16;

#pragma unroll
  for (int n = 0; n < kWordOctets * kSteps; ++n) {
    // An operand that was computed after the fence would need one of its own.
    const Operand<float>& operand = own[n % kWordOctets][n / kWordOctets];
    if (kOfWeights) asm volatile("" : : "r"(operand.low[0]), "r"(operand.low[1]));
  }
  float sums[2][kOctets][4];  // the first products overwrite them
  asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
#pragma unroll
  for (int n = 2 * kSteps * kFirstPart; n < 2 * kSteps * 3; ++n) {
    const int part = n / 2 / kSteps;
    const int step = n / 2 % kSteps;
    const Operand<float>& top = own[n % 2 * 2][step];
    const Operand<float>& bottom = own[n % 2 * 2 + 1][step];
    const std::uint64_t columns =
        std::uint64_t{kOctetStep} << 32 | (first + step * kDepthStep + (part == 0 ? 2 * kPlane : 0));
    if (n / 2 == kSteps * kFirstPart) {
      start_product<kOfWeights, false>(sums[n % 2], top.high, bottom.high, columns);
    } else {
      start_product<kOfWeights, true>(sums[n % 2], part == 1 ? top.low : top.high, part == 1 ? bottom.low : bottom.high,
                                      columns);
    }
  }
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : : : "memory");
#pragma unroll
  for (int n = 0; n < 8 * kOctets; ++n) {
    float& sum = sums[n / 4 % 2][n / 8][n % 4];
    asm volatile("" : "+f"(sum) : : "memory");  // not to be read before the wait
    take(n % 8 / 2, n / 8 * 2 + n % 2, sum);
  }
}

}  // namespace everypair::detail
