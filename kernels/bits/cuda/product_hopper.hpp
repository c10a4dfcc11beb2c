// A step of the product on Hopper, where four warps multiply together and read the columns from shared memory once.
#pragma once
#include "everypair/kernels/bits/cuda/slabs.hpp"

namespace everypair::detail::tensor {

inline constexpr const char* kProductName = "wgmma";

// Between a thread's writes to a slab and the barrier after which it is multiplied.
EVERYPAIR_DEVICE void publish_slabs() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Where the slab starts, how far apart its halves are, and how far its octets of columns, each in units of 16 bytes.
EVERYPAIR_DEVICE std::uint64_t describe_slab(const std::uint32_t* words) {
  const auto start = static_cast<std::uint32_t>(__cvta_generic_to_shared(words)) % (1U << 18) / 16;
  return std::uint64_t{8} << 32 | (kHalfSlabWords / 4 << 16 | start);
}

#define EVERYPAIR_OCTET(n) \
  "+r"(sums.values[n][0]), "+r"(sums.values[n][1]), "+r"(sums.values[n][2]), "+r"(sums.values[n][3])

// Waits for its result: the other warps of the multiprocessor keep the tensor cores busy meanwhile.
EVERYPAIR_DEVICE void multiply(Products& sums, const Fragment& rows, const std::uint32_t* slab, bool add) {
  asm volatile(
      "{ .reg .pred add;"
      "setp.ne.b32 add, %69, 0;"
      "wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n128k256.s32.b1.b1.and.popc"
      "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"
      "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,"
      "%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63},"
      "{%64,%65,%66,%67}, %68, add;"
      "wgmma.commit_group.sync.aligned;"
      "wgmma.wait_group.sync.aligned 0; }"
      : EVERYPAIR_OCTET(0), EVERYPAIR_OCTET(1), EVERYPAIR_OCTET(2), EVERYPAIR_OCTET(3), EVERYPAIR_OCTET(4),
        EVERYPAIR_OCTET(5), EVERYPAIR_OCTET(6), EVERYPAIR_OCTET(7), EVERYPAIR_OCTET(8), EVERYPAIR_OCTET(9),
        EVERYPAIR_OCTET(10), EVERYPAIR_OCTET(11), EVERYPAIR_OCTET(12), EVERYPAIR_OCTET(13), EVERYPAIR_OCTET(14),
        EVERYPAIR_OCTET(15)
      : "r"(rows.words[0]), "r"(rows.words[1]), "r"(rows.words[2]), "r"(rows.words[3]), "l"(describe_slab(slab)),
        "r"(static_cast<int>(add))
      : "memory");
}

#undef EVERYPAIR_OCTET

}  // namespace everypair::detail::tensor
