// Reads terms in the layout of a GPU, 16 bytes at a time.
#pragma once
#include "everypair/kernels/sum/loops.hpp"
#include "everypair/kernels/sum/work.hpp"

namespace everypair::detail {

template <class Real, int kCount = 16 / sizeof(Real)>
struct alignas(kCount * sizeof(Real)) Packet {
  static constexpr int kTerms = kCount;

  Real terms[kTerms];
};

template <class Real>
EVERYPAIR_FUNCTION constexpr int packets_for(int terms) {
  return (terms + Packet<Real>::kTerms - 1) / Packet<Real>::kTerms;
}

// The first packets of the word that starts at this row. Each row's next lies kWordRows further on.
template <class Real>
EVERYPAIR_FUNCTION const Packet<Real>* packets_of(const void* packed, int terms, std::int64_t first_row) {
  return static_cast<const Packet<Real>*>(packed) + first_row * packets_for<Real>(terms);
}

template <class Real, int kTerms>
EVERYPAIR_FUNCTION void unpack(const Packet<Real>* from, Real (&terms)[kTerms]) {
  EVERYPAIR_UNROLLED
  for (int first = 0; first < kTerms; first += Packet<Real>::kTerms) {
    const Packet<Real> packet = from[first / Packet<Real>::kTerms * kWordRows];
    EVERYPAIR_UNROLLED
    for (int k = 0; k < Packet<Real>::kTerms && first + k < kTerms; ++k) terms[first + k] = packet.terms[k];
  }
}

}  // namespace everypair::detail
