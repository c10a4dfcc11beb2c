// Bit planes in 128-bit vectors: NEON, SSE2, or whatever the compiler makes of them.
#pragma once
#include <cstdint>
#include <cstring>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail::cpu_bits {

inline constexpr const char* kVectors = "128-bit";
using Plane = std::uint64_t __attribute__((vector_size(16)));

// sum += a + b, bit by bit; returns the carry, which is one bit selection on NEON.
EVERYPAIR_FUNCTION Plane add_planes(Plane& sum, Plane a, Plane b) {
  const Plane odd = a ^ b;
  const Plane carry = (odd & sum) | (~odd & a);
  sum ^= odd;
  return carry;
}

// A bit for each of 64 bytes that are 0 or 255.
EVERYPAIR_FUNCTION std::uint64_t flags_to_bits(const std::uint8_t* flags) {
  constexpr std::uint64_t kOwnBit = 0x8040201008040201;
  constexpr std::uint64_t kAddBytes = 0x0101010101010101;
  std::uint64_t bits = 0;
  for (int group = 0; group < 8; ++group) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, flags + 8 * group, sizeof eight);
    bits |= (eight & kOwnBit) * kAddBytes >> 56 << 8 * group;
  }
  return bits;
}

}  // namespace everypair::detail::cpu_bits
