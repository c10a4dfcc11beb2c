// Runs bytecode on CPU vectors by vectorised interpretation: each instruction passes over a block of 32 vectors, which
// hides the cost of decoding it. Loads and stores in L1 bound it.
#pragma once
#include <cstddef>
#include <vector>

#include "everypair/kernels/interpreter/bytecode.hpp"
#include "everypair/kernels/math/lanes.hpp"

namespace everypair::detail {

inline constexpr int kBlockLines = 4;
inline constexpr int kLineVectors = 8;
inline constexpr int kBlockVectors = kBlockLines * kLineVectors;

// Where the values of a slot lie. With a pitch of 0, all its lines are the same.
template <class Real>
struct VectorBlock {
  using T = Lanes<Real>;
  static constexpr int kLine = kLineVectors * T::kCount;

  Real* first = nullptr;
  std::ptrdiff_t pitch = kLine;

  static VectorBlock of(T* vectors, std::ptrdiff_t pitch = kLine) { return {reinterpret_cast<Real*>(vectors), pitch}; }

  EVERYPAIR_FUNCTION Real* at(int line, int vector) const { return first + line * pitch + vector * T::kCount; }
  EVERYPAIR_FUNCTION T load(int line, int vector) const { return T::load(at(line, vector)); }
};

// A slot holds a mask as its bits.
template <class Real>
EVERYPAIR_FUNCTION LaneMask<Real> as_mask(Lanes<Real> bits) {
  return LaneMask<Real>((typename LaneMask<Real>::Vector)bits.vector);
}
template <class Real>
EVERYPAIR_FUNCTION Lanes<Real> as_bits(LaneMask<Real> mask) {
  return Lanes<Real>((typename Lanes<Real>::Vector)mask.vector);
}

template <class Real>
class Machine {
 public:
  // Keeps the memory of earlier routines. The ports must then be set.
  void load(const Routine& routine);

  VectorBlock<Real>& operator[](int slot) { return slots_[slot]; }

  // The instructions from `first` to `end`, or all, on the first lines of the block.
  void run(int first, int end, int lines = kBlockLines);
  void run(int lines = kBlockLines) { run(0, static_cast<int>(routine_->instructions.size()), lines); }

 private:
  const Routine* routine_ = nullptr;
  std::vector<VectorBlock<Real>> slots_;
  std::vector<Lanes<Real>> memory_;
};

// A machine whose ports are blocks of its own, which the caller fills.
template <class Real>
class GatheringMachine : public Machine<Real> {
 public:
  void load(const Routine& routine) {
    Machine<Real>::load(routine);
    ports_.resize(routine.ports * kBlockVectors);
    for (int port = 0; port < routine.ports; ++port) (*this)[port] = VectorBlock<Real>::of(&input(port, 0));
  }

  Lanes<Real>& input(int port, int n) { return ports_[port * kBlockVectors + n]; }

  void run_vectors(int count) { this->run((count + kLineVectors - 1) / kLineVectors); }

 private:
  std::vector<Lanes<Real>> ports_;
};

template <class Real>
EVERYPAIR_FUNCTION Lanes<Real> nth_vector(VectorBlock<Real> block, unsigned n) {
  return block.load(n / kLineVectors, n % kLineVectors);
}

}  // namespace everypair::detail
