// Vectors on x86 with AVX-512. <immintrin.h> would double a typed formula's compile time, and GCC and Clang name some
// builtins differently, so those instructions are written out.
#pragma once

#define EVERYPAIR_SLEEF_FLOATS(name, ulp) "Sleef_" #name "f16_" #ulp "avx512f"
#define EVERYPAIR_SLEEF_DOUBLES(name, ulp) "Sleef_" #name "d8_" #ulp "avx512f"

#define EVERYPAIR_UNARY(name, Vector, instruction) \
  EVERYPAIR_FUNCTION Vector name(Vector x) {       \
    __asm__(instruction : "=v"(x) : "v"(x));       \
    return x;                                      \
  }
#define EVERYPAIR_BINARY(name, Vector, instruction)    \
  EVERYPAIR_FUNCTION Vector name(Vector a, Vector b) { \
    __asm__(instruction : "=v"(a) : "v"(a), "v"(b));   \
    return a;                                          \
  }

namespace everypair::detail::isa {

inline constexpr const char* kName = "AVX-512";
using Floats = float __attribute__((vector_size(64)));
using Doubles = double __attribute__((vector_size(64)));
using FloatMask = decltype(Floats{} < Floats{});
using DoubleMask = decltype(Doubles{} < Doubles{});

inline constexpr int kCurrentRounding = 4;
EVERYPAIR_FUNCTION Floats fma(Floats a, Floats b, Floats c) {
  return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, kCurrentRounding);
}
EVERYPAIR_FUNCTION Doubles fma(Doubles a, Doubles b, Doubles c) {
  return __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, kCurrentRounding);
}

EVERYPAIR_BINARY(min, Floats, "vminps %1, %2, %0")
EVERYPAIR_BINARY(min, Doubles, "vminpd %1, %2, %0")
EVERYPAIR_BINARY(max, Floats, "vmaxps %1, %2, %0")
EVERYPAIR_BINARY(max, Doubles, "vmaxpd %1, %2, %0")
EVERYPAIR_UNARY(sqrt, Floats, "vsqrtps %1, %0")
EVERYPAIR_UNARY(sqrt, Doubles, "vsqrtpd %1, %0")
EVERYPAIR_UNARY(round, Floats, "vrndscaleps $8, %1, %0")
EVERYPAIR_UNARY(round, Doubles, "vrndscalepd $8, %1, %0")
EVERYPAIR_UNARY(floor, Floats, "vrndscaleps $9, %1, %0")
EVERYPAIR_UNARY(floor, Doubles, "vrndscalepd $9, %1, %0")
// Good to 14 bits.
EVERYPAIR_UNARY(rsqrt_estimate, Floats, "vrsqrt14ps %1, %0")
EVERYPAIR_UNARY(rsqrt_estimate, Doubles, "vrsqrt14pd %1, %0")

// a * 2^floor(b), rounded once, but 0 where x <= least. The instruction is 20 times slower if any lane underflows,
// unless a mask leaves that lane out.
EVERYPAIR_FUNCTION Floats scale_above(Floats a, Floats b, Floats x, Floats least) {
  unsigned short above = 0;
  __asm__("vcmpnleps %2, %1, %0" : "=Yk"(above) : "v"(x), "v"(least));
  __asm__("vscalefps %2, %1, %0%{%3%}%{z%}" : "=v"(a) : "v"(a), "v"(b), "Yk"(above));
  return a;
}
EVERYPAIR_FUNCTION Doubles scale_above(Doubles a, Doubles b, Doubles x, Doubles least) {
  unsigned char above = 0;
  __asm__("vcmpnlepd %2, %1, %0" : "=Yk"(above) : "v"(x), "v"(least));
  __asm__("vscalefpd %2, %1, %0%{%3%}%{z%}" : "=v"(a) : "v"(a), "v"(b), "Yk"(above));
  return a;
}

// The entries that the lowest four bits of each lane name.
EVERYPAIR_FUNCTION Floats look_up(Floats table, Floats index) {
  __asm__("vpermps %2, %1, %0" : "=v"(index) : "v"(index), "vm"(table));
  return index;
}
EVERYPAIR_FUNCTION Doubles look_up(Doubles first_half, Doubles second_half, Doubles index) {
  __asm__("vpermi2pd %2, %1, %0" : "+v"(index) : "v"(first_half), "vm"(second_half));
  return index;
}

using Integers = long long __attribute__((vector_size(64)));
EVERYPAIR_FUNCTION unsigned to_bits(FloatMask mask) { return __builtin_ia32_cvtd2mask512(mask); }
EVERYPAIR_FUNCTION unsigned to_bits(DoubleMask mask) { return __builtin_ia32_cvtq2mask512((Integers)mask); }

}  // namespace everypair::detail::isa

#undef EVERYPAIR_UNARY
#undef EVERYPAIR_BINARY

#include "everypair/kernels/math/isa/sleef.hpp"
