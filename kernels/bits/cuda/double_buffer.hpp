// Streams slabs of columns through shared memory. Kokkos gives a team 48 KiB, which sets the size of a stage.
#pragma once
#include "everypair/kernels/bits/cuda/slabs.hpp"

#ifdef EVERYPAIR_HOPPER
#include "everypair/kernels/bits/cuda/product_hopper.hpp"
#else
#include "everypair/kernels/bits/cuda/product_ampere.hpp"
#endif

namespace everypair::detail::tensor {

// Hands a team one stage of slabs after another, and meanwhile copies the next.
template <class Slab, int kWarps>
class DoubleBuffer {
 public:
  using Stages = Slab[2][kStageSlabs];

  EVERYPAIR_DEVICE DoubleBuffer(Stages& stages, const Slab* first) : stages_(stages), source_(first) { fetch(); }

  // For the whole team, which is then done with the stage before.
  EVERYPAIR_DEVICE const Slab* next(bool more) {
    asm volatile("cp.async.wait_all;" ::: "memory");
    publish_slabs();
    __syncthreads();
    const Slab* stage = stages_[filling_];
    filling_ ^= 1;
    if (more) fetch();
    return stage;
  }

 private:
  static constexpr int kPieces = kStageSlabs * sizeof(Slab) / sizeof(uint4);

  EVERYPAIR_DEVICE void fetch() {
    const uint4* from = reinterpret_cast<const uint4*>(source_) + thread();
    const auto to = static_cast<unsigned>(__cvta_generic_to_shared(stages_[filling_]) + thread() * sizeof(uint4));
#pragma unroll
    for (int piece = 0; piece < kPieces; piece += kWarps * kLanes) {
      if (piece + kWarps * kLanes > kPieces && piece + thread() >= kPieces) break;
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + piece * 16), "l"(from + piece) : "memory");
    }
    source_ += kStageSlabs;
  }

  Stages& stages_;
  const Slab* source_;
  int filling_ = 0;
};

}  // namespace everypair::detail::tensor
