// Brings a block the operands of its partners, word after word: the stages of their positions, and then one of their
// weights. Asynchronous copies run ahead, through a ring in shared memory.
#pragma once
#include "everypair/kernels/sum/cuda/operands.hpp"

namespace everypair::detail {

// A word has `kSteps` panels of positions and `kOctets` of weights, of which the stream takes `kPassOctets`.
template <class Real, int kSteps, int kOctets, int kPassOctets>
class OperandStream {
 public:
  static constexpr int kStageSteps = kSteps < kStagePanels ? kSteps : kStagePanels;
  static constexpr int kPositionStages = (kSteps + kStagePanels - 1) / kStagePanels;
  static constexpr int kStageOperands = (kStageSteps > kPassOctets ? kStageSteps : kPassOctets) * kPanelOperands;
  static constexpr int kRingStages = kPassOctets > kStagePanels ? 2 : 4;

  // For the whole block, in which this thread has the number `rank`.
  __device__ __forceinline__ OperandStream(Operand<Real>* ring, const void* positions, const void* weights,
                                           std::int64_t first_word, int words, int first_octet, int rank)
      : ring_(ring),
        positions_(static_cast<const Operand<Real>*>(positions) + first_word * kSteps * kPanelOperands + rank),
        weights_(static_cast<const Operand<Real>*>(weights) + (first_word * kOctets + first_octet) * kPanelOperands +
                 rank),
        rank_(rank),
        stages_left_(words * kStages) {
    if constexpr (kStageOperands > 0) {
      __syncthreads();
#pragma unroll
      for (int stage = 0; stage < kRingStages - 1; ++stage) fetch(stage % kStages);
    }
  }

  // For the whole block. The next stage, which has this number within its word.
  __device__ __forceinline__ const Operand<Real>* next(unsigned stage) {
    asm volatile("cp.async.wait_group %0;" : : "n"(kRingStages - 2) : "memory");
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    if constexpr (sizeof(Real) == 4) asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
#endif
    __syncthreads();
    fetch((stage + kRingStages - 1) % kStages);
    return ring_ + slot_ * kStageOperands;
  }

 private:
  static constexpr int kStages = kPositionStages + (kPassOctets > 0 ? 1 : 0);

  __device__ __forceinline__ void fetch(int stage) {
    if (--stages_left_ >= 0) {
      stage < kPositionStages ? copy<kStageSteps>(positions_) : copy<kPassOctets>(weights_);
      if (stage == kStages - 1) weights_ += (kOctets - kPassOctets) * kPanelOperands;
    }
    asm volatile("cp.async.commit_group;" : : : "memory");
    slot_ = (slot_ + 1) % kRingStages;
  }

  template <int kPanels>
  __device__ __forceinline__ void copy(const Operand<Real>*& from) const {
    const auto to = static_cast<unsigned>(__cvta_generic_to_shared(ring_ + slot_ * kStageOperands + rank_));
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                   :
                   : "r"(to + panel * kPanelOperands * 16), "l"(from + panel * kPanelOperands)
                   : "memory");
    }
    from += kPanels * kPanelOperands;
  }

  Operand<Real>* ring_;
  const Operand<Real>* positions_;
  const Operand<Real>* weights_;
  unsigned rank_;
  int stages_left_;    // to fetch
  unsigned slot_ = 0;  // that the next of those goes to, which until then is the one in use
};

}  // namespace everypair::detail
