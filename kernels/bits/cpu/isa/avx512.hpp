// Bit planes on x86 with AVX-512.
#pragma once
#include <immintrin.h>

#include <cstdint>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail::cpu_bits {

inline constexpr const char* kVectors = "avx512";
using Plane = std::uint64_t __attribute__((vector_size(64)));

// sum += a + b, bit by bit; returns the carry.
EVERYPAIR_FUNCTION Plane add_planes(Plane& sum, Plane a, Plane b) {
  constexpr int kOdd = 0x96;
  constexpr int kMajority = 0xe8;
  const __m512i carry = _mm512_ternarylogic_epi64(__m512i(sum), __m512i(a), __m512i(b), kMajority);
  sum = Plane(_mm512_ternarylogic_epi64(__m512i(sum), __m512i(a), __m512i(b), kOdd));
  return Plane(carry);
}

// A bit for each of 64 bytes that are 0 or 255.
EVERYPAIR_FUNCTION std::uint64_t flags_to_bits(const std::uint8_t* flags) {
  return _mm512_movepi8_mask(_mm512_loadu_si512(flags));
}

}  // namespace everypair::detail::cpu_bits
