// The product on Hopper, where four warps multiply together and read the columns from shared memory once.
#pragma once
#include "everypair/kernels/bits/cuda/slabs.hpp"

namespace everypair::detail::tensor {

inline constexpr const char* kProductName = "wgmma";

// Between a thread's writes to a slab and the barrier after which it is multiplied.
EVERYPAIR_DEVICE void publish_slabs() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// The low word of a slab's descriptor: where it starts and how far apart its halves are, in units of 16 bytes. The high
// word is 8, the same for its octets of columns.
EVERYPAIR_DEVICE std::uint32_t describe_slab(const std::uint32_t* words) {
  const auto start = static_cast<std::uint32_t>(__cvta_generic_to_shared(words)) % (1U << 18) / 16;
  return kHalfSlabWords / 4 << 16 | start;
}

#define EVERYPAIR_OCTET(n) \
  "+r"(sums.values[n][0]), "+r"(sums.values[n][1]), "+r"(sums.values[n][2]), "+r"(sums.values[n][3])
#define EVERYPAIR_SUMS                                                                                         \
  EVERYPAIR_OCTET(0), EVERYPAIR_OCTET(1), EVERYPAIR_OCTET(2), EVERYPAIR_OCTET(3), EVERYPAIR_OCTET(4),          \
      EVERYPAIR_OCTET(5), EVERYPAIR_OCTET(6), EVERYPAIR_OCTET(7), EVERYPAIR_OCTET(8), EVERYPAIR_OCTET(9),      \
      EVERYPAIR_OCTET(10), EVERYPAIR_OCTET(11), EVERYPAIR_OCTET(12), EVERYPAIR_OCTET(13), EVERYPAIR_OCTET(14), \
      EVERYPAIR_OCTET(15)

EVERYPAIR_DEVICE void start_step(Products& sums, const Fragment& rows, std::uint32_t slab, bool add) {
  asm volatile(
      "{ .reg .pred add; .reg .b64 slab;"
      "mov.b64 slab, {%68, 8};"
      "setp.ne.b32 add, %69, 0;"
      "wgmma.mma_async.sync.aligned.m64n128k256.s32.b1.b1.and.popc"
      "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"
      "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,"
      "%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63},"
      "{%64,%65,%66,%67}, slab, add; }"
      : EVERYPAIR_SUMS
      : "r"(rows.words[0]), "r"(rows.words[1]), "r"(rows.words[2]), "r"(rows.words[3]), "r"(slab),
        "r"(static_cast<int>(add))
      : "memory");
}

// Waits for its result: the other warps of the multiprocessor keep the tensor cores busy meanwhile.
template <int kSteps, class Slab>
EVERYPAIR_DEVICE void multiply(Products& sums, const Fragment (&rows)[kSteps], const Slab* stage, int slab, bool add) {
  const std::uint32_t first = describe_slab(stage->words) + slab * sizeof(Slab) / 16;
  asm volatile("wgmma.fence.sync.aligned;" : EVERYPAIR_SUMS : : "memory");
#pragma unroll
  for (int step = 0; step < kSteps; ++step)
    start_step(sums, rows[step], first + step * sizeof(Slab) / 16, add || step > 0);
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : EVERYPAIR_SUMS : : "memory");
}

#undef EVERYPAIR_SUMS
#undef EVERYPAIR_OCTET

}  // namespace everypair::detail::tensor
