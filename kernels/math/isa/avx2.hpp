// Vectors on x86 with AVX2 and FMA. Builtins, since <immintrin.h> would double a typed formula's compile time.
#pragma once

#define EVERYPAIR_SLEEF_FLOATS(name, ulp) "Sleef_" #name "f8_" #ulp "avx2"
#define EVERYPAIR_SLEEF_DOUBLES(name, ulp) "Sleef_" #name "d4_" #ulp "avx2"

namespace everypair::detail::isa {

inline constexpr const char* kName = "AVX2";
using Floats = float __attribute__((vector_size(32)));
using Doubles = double __attribute__((vector_size(32)));
using FloatMask = decltype(Floats{} < Floats{});
using DoubleMask = decltype(Doubles{} < Doubles{});

EVERYPAIR_FUNCTION Floats fma(Floats a, Floats b, Floats c) { return __builtin_ia32_vfmaddps256(a, b, c); }
EVERYPAIR_FUNCTION Doubles fma(Doubles a, Doubles b, Doubles c) { return __builtin_ia32_vfmaddpd256(a, b, c); }
EVERYPAIR_FUNCTION Floats min(Floats a, Floats b) { return __builtin_ia32_minps256(b, a); }
EVERYPAIR_FUNCTION Doubles min(Doubles a, Doubles b) { return __builtin_ia32_minpd256(b, a); }
EVERYPAIR_FUNCTION Floats max(Floats a, Floats b) { return __builtin_ia32_maxps256(b, a); }
EVERYPAIR_FUNCTION Doubles max(Doubles a, Doubles b) { return __builtin_ia32_maxpd256(b, a); }
EVERYPAIR_FUNCTION Floats sqrt(Floats x) { return __builtin_ia32_sqrtps256(x); }
EVERYPAIR_FUNCTION Doubles sqrt(Doubles x) { return __builtin_ia32_sqrtpd256(x); }

// Good to 11 bits. Subnormal numbers count as zero.
EVERYPAIR_FUNCTION Floats rsqrt_estimate(Floats x) { return __builtin_ia32_rsqrtps256(x); }

inline constexpr int kToNearest = 8;
inline constexpr int kDownward = 9;
EVERYPAIR_FUNCTION Floats round(Floats x) { return __builtin_ia32_roundps256(x, kToNearest); }
EVERYPAIR_FUNCTION Doubles round(Doubles x) { return __builtin_ia32_roundpd256(x, kToNearest); }
EVERYPAIR_FUNCTION Floats floor(Floats x) { return __builtin_ia32_roundps256(x, kDownward); }
EVERYPAIR_FUNCTION Doubles floor(Doubles x) { return __builtin_ia32_roundpd256(x, kDownward); }

EVERYPAIR_FUNCTION unsigned to_bits(FloatMask mask) { return __builtin_ia32_movmskps256((Floats)mask); }
EVERYPAIR_FUNCTION unsigned to_bits(DoubleMask mask) { return __builtin_ia32_movmskpd256((Doubles)mask); }

}  // namespace everypair::detail::isa

#include "everypair/kernels/math/isa/sleef.hpp"
