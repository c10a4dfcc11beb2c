// Hopper's instructions for a pipeline of matrix products: bulk copies, their barriers, and the product of a warp
// group.
#pragma once
#include "everypair/kernels/points/cuda/strip_test.hpp"

namespace everypair::detail::points {

EVERYPAIR_DEVICE std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

// An `mbarrier`, in shared memory. A phase ends once all have arrived, and the bytes that they expect.
class PhaseBarrier {
 public:
  EVERYPAIR_DEVICE void start(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
  }
  EVERYPAIR_DEVICE void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  EVERYPAIR_DEVICE void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }

  // For the end of the last phase with this parity.
  EVERYPAIR_DEVICE void wait(std::uint32_t parity) {
    asm volatile(
        "{ .reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1; @!ended bra again; }" ::
            "r"(shared_address(this)),
        "r"(parity)
        : "memory");
  }

  // The bytes count towards this barrier's phase.
  EVERYPAIR_DEVICE void copy(void* to, const void* from, int bytes) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                     shared_address(to)),
                 "l"(from), "r"(bytes), "r"(shared_address(this))
                 : "memory");
  }

 private:
  std::uint64_t state_;
};

// Of lines that start here, in units of 16 bytes: eight of them every 1,024 bytes, with the 128-byte swizzle.
EVERYPAIR_DEVICE std::uint64_t describe_lines(std::uint32_t address) {
  return std::uint64_t{1} << 62 | std::uint64_t{8 * kLineBytes / 16} << 32 | 1U << 16 | address % (1U << 18) / 16;
}

#define EVERYPAIR_OCTET(n) \
  "+f"(sums.values[n][0]), "+f"(sums.values[n][1]), "+f"(sums.values[n][2]), "+f"(sums.values[n][3])
#define EVERYPAIR_FOUR(n) EVERYPAIR_OCTET(n), EVERYPAIR_OCTET(n + 1), EVERYPAIR_OCTET(n + 2), EVERYPAIR_OCTET(n + 3)
#define EVERYPAIR_SUMS                                                                                                 \
  EVERYPAIR_FOUR(0), EVERYPAIR_FOUR(4), EVERYPAIR_FOUR(8), EVERYPAIR_FOUR(12), EVERYPAIR_FOUR(16), EVERYPAIR_FOUR(20), \
      EVERYPAIR_FOUR(24), EVERYPAIR_FOUR(28)

// 16 dimensions of 64 rows and 256 columns.
EVERYPAIR_DEVICE void start_step(StripProducts& sums, std::uint64_t rows, std::uint64_t columns, bool add) {
  asm volatile(
      "{ .reg .pred add; setp.ne.b32 add, %130, 0;"
      "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16"
      "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,"
      "%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,"
      "%56,%57,%58,%59,%60,%61,%62,%63,%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,%80,%81,%82,"
      "%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,"
      "%108,%109,%110,%111,%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127},"
      "%128, %129, add, 1, 1, 0, 0; }"
      : EVERYPAIR_SUMS
      : "l"(rows), "l"(columns), "r"(static_cast<int>(add))
      : "memory");
}

// Starts a slab's products, at these addresses of shared memory.
EVERYPAIR_DEVICE void start_slab(StripProducts& sums, std::uint32_t rows, std::uint32_t columns, bool add) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int piece = 0; piece < kLineBytes / kPieceBytes; piece += 2) {
    start_step(sums, describe_lines(rows) + piece, describe_lines(columns) + piece, add || piece > 0);
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

EVERYPAIR_DEVICE void await_all_but_last_slab() { asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory"); }

EVERYPAIR_DEVICE void await_products(StripProducts& sums) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" : EVERYPAIR_SUMS : : "memory");
}

#undef EVERYPAIR_SUMS
#undef EVERYPAIR_FOUR
#undef EVERYPAIR_OCTET

}  // namespace everypair::detail::points
