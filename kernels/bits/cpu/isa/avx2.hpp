// Bit planes on x86 with AVX2.
#pragma once
#include <cstdint>
#include <cstring>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail::cpu_bits {

inline constexpr const char* kVectors = "avx2";
using Plane = std::uint64_t __attribute__((vector_size(32)));

// sum += a + b, bit by bit; returns the carry.
EVERYPAIR_FUNCTION Plane add_planes(Plane& sum, Plane a, Plane b) {
  // Each plane is then loaded once: the compiler would load it for both uses, and loads are as scarce as logic.
  asm("" : "+x"(a), "+x"(b));
  const Plane odd = a ^ b;
  const Plane carry = (a & b) | (odd & sum);
  sum ^= odd;
  return carry;
}

// A bit for each of 64 bytes that are 0 or 255.
EVERYPAIR_FUNCTION std::uint64_t flags_to_bits(const std::uint8_t* flags) {
  const auto half = [](const std::uint8_t* bytes) -> std::uint64_t {
    char __attribute__((vector_size(32))) vector;
    std::memcpy(&vector, bytes, sizeof vector);
    return static_cast<std::uint32_t>(__builtin_ia32_pmovmskb256(vector));
  };
  return half(flags) | half(flags + 32) << 32;
}

}  // namespace everypair::detail::cpu_bits
