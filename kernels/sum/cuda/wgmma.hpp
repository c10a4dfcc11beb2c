// The products of floats on Hopper, where a block's four warps multiply together and read shared memory once. Other
// warps compute meanwhile, which they cannot beside `mma`. Few and wide instructions are quicker than many narrow ones.
#pragma once
#include "everypair/kernels/sum/cuda/operands.hpp"

namespace everypair::detail {

#define EVERYPAIR_OCTET(n) "+f"(sums[n][0]), "+f"(sums[n][1]), "+f"(sums[n][2]), "+f"(sums[n][3])
#define EVERYPAIR_OCTETS(n) EVERYPAIR_OCTET(n), EVERYPAIR_OCTET(n + 1), EVERYPAIR_OCTET(n + 2), EVERYPAIR_OCTET(n + 3)
#define EVERYPAIR_INPUTS \
  "r"(top[0]), "r"(bottom[0]), "r"(top[1]), "r"(bottom[1]), "l"(columns), "n"(kAdds ? 1 : 0) : "memory"
#define EVERYPAIR_START(shape) \
  "wgmma.mma_async.sync.aligned." shape " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"

template <bool kOfWeights, bool kAdds, int kOctets>
__device__ __forceinline__ void start_product(float (&sums)[kOctets][4], const std::uint32_t (&top)[2],
                                              const std::uint32_t (&bottom)[2], std::uint64_t columns) {
  if constexpr (!kOfWeights) {
    asm volatile(EVERYPAIR_START("m64n32k16.f32.f16.f16") "}, {%16, %17, %18, %19}, %20, %21, 1, 1, 0;"
                 : EVERYPAIR_OCTETS(0)
                 : EVERYPAIR_INPUTS);
  } else if constexpr (kOctets == 4) {
    asm volatile(EVERYPAIR_START("m64n32k8.f32.tf32.tf32") "}, {%16, %17, %18, %19}, %20, %21, 1, 1;"
                 : EVERYPAIR_OCTETS(0)
                 : EVERYPAIR_INPUTS);
  } else {
    asm volatile(EVERYPAIR_START("m64n64k8.f32.tf32.tf32") ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, "
                 "%27, %28, %29, %30, %31}, {%32, %33, %34, %35}, %36, %37, 1, 1;"
                 : EVERYPAIR_OCTETS(0), EVERYPAIR_OCTETS(4)
                 : EVERYPAIR_INPUTS);
  }
}

#undef EVERYPAIR_START
#undef EVERYPAIR_INPUTS
#undef EVERYPAIR_OCTETS
#undef EVERYPAIR_OCTET

// As `multiply`, for `kBlocks` of the warp's two blocks of 16 rows, from the product of parts that has this number.
template <bool kOfWeights, int kFirstPart, int kOctets, int kBlocks, int kSteps, class Take>
__device__ __forceinline__ void multiply_together(const Operand<float> (&own)[kWordOctets][kSteps], int first_block,
                                                  const Operand<float>* stage, const Take& take) {
  // The low parts of few weights are further columns, which spares the first product of parts.
  constexpr int kStacked = kOfWeights && kOctets <= 4 ? 2 : 1;
  constexpr int kFirst = kStacked == 2 ? 1 : kFirstPart;

  // A descriptor says, in units of 16 bytes, where the columns start, and how far apart their halves and octets lie.
  constexpr int kPlane = kPanelOperands / 4;
  constexpr int kOctetStep = kOfWeights ? kPanelOperands / kStacked : kWordRows / 4;
  constexpr int kDepthStep = kOfWeights ? kWordRows / 4 : kPanelOperands;
  const unsigned first = static_cast<unsigned>(__cvta_generic_to_shared(stage)) % (1U << 18) / 16 | kPlane << 16;

#pragma unroll
  for (int n = 0; n < 2 * kBlocks * kSteps; ++n) {
    // An operand that was computed after the fence would need one of its own.
    const Operand<float>& operand = own[2 * first_block + n / kSteps][n % kSteps];
    if (kOfWeights) asm volatile("" : : "r"(operand.low[0]), "r"(operand.low[1]));
  }
  float sums[kBlocks][kStacked * kOctets][4];  // the first products overwrite them
  asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
#pragma unroll
  for (int n = kBlocks * kSteps * kFirst; n < kBlocks * kSteps * 3; ++n) {
    const int part = n / kBlocks / kSteps;
    const int step = n / kBlocks % kSteps;
    const int block = n % kBlocks;
    const Operand<float>& top = own[2 * (first_block + block)][step];
    const Operand<float>& bottom = own[2 * (first_block + block) + 1][step];
    const auto& upper = part == 1 ? top.low : top.high;
    const auto& lower = part == 1 ? bottom.low : bottom.high;
    const std::uint64_t columns =
        std::uint64_t{kOctetStep} << 32 | (first + step * kDepthStep + (part == 0 ? 2 * kPlane : 0));
    if (part == kFirst && step == 0) {
      start_product<kOfWeights, false>(sums[block], upper, lower, columns);
    } else {
      start_product<kOfWeights, true>(sums[block], upper, lower, columns);
    }
  }
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : : : "memory");
#pragma unroll
  for (int n = 0; n < 4 * kBlocks * kOctets; ++n) {
    const int block = n / 4 % kBlocks;
    const int octet = n / 4 / kBlocks;
    const auto read = [&](int half) {
      float& sum = sums[block][kStacked * octet + half][n % 4];
      asm volatile("" : "+f"(sum) : : "memory");  // not before the wait
      return sum;
    };
    take(2 * (first_block + block) + n % 4 / 2, 2 * octet + n % 2, kStacked == 2 ? read(0) + read(1) : read(0));
  }
}

}  // namespace everypair::detail
