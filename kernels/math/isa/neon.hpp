// Vectors on 64-bit Arm.
#pragma once

#include <arm_neon.h>

#define EVERYPAIR_SLEEF_FLOATS(name, ulp) "Sleef_" #name "f4_" #ulp "advsimd"
#define EVERYPAIR_SLEEF_DOUBLES(name, ulp) "Sleef_" #name "d2_" #ulp "advsimd"

namespace everypair::detail::isa {

inline constexpr const char* kName = "NEON";
using Floats = float __attribute__((vector_size(16)));
using Doubles = double __attribute__((vector_size(16)));
using FloatMask = decltype(Floats{} < Floats{});
using DoubleMask = decltype(Doubles{} < Doubles{});

EVERYPAIR_FUNCTION Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
EVERYPAIR_FUNCTION Doubles fma(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
// NEON's own minimum and maximum treat NaN and -0 differently from the other processors'.
EVERYPAIR_FUNCTION Floats min(Floats a, Floats b) { return b < a ? b : a; }
EVERYPAIR_FUNCTION Doubles min(Doubles a, Doubles b) { return b < a ? b : a; }
EVERYPAIR_FUNCTION Floats max(Floats a, Floats b) { return b > a ? b : a; }
EVERYPAIR_FUNCTION Doubles max(Doubles a, Doubles b) { return b > a ? b : a; }
EVERYPAIR_FUNCTION Floats sqrt(Floats x) { return vsqrtq_f32(x); }
EVERYPAIR_FUNCTION Doubles sqrt(Doubles x) { return vsqrtq_f64(x); }
EVERYPAIR_FUNCTION Floats round(Floats x) { return vrndnq_f32(x); }
EVERYPAIR_FUNCTION Doubles round(Doubles x) { return vrndnq_f64(x); }
EVERYPAIR_FUNCTION Floats floor(Floats x) { return vrndmq_f32(x); }
EVERYPAIR_FUNCTION Doubles floor(Doubles x) { return vrndmq_f64(x); }

EVERYPAIR_FUNCTION unsigned to_bits(FloatMask mask) { return vaddvq_u32((uint32x4_t)(mask & FloatMask{1, 2, 4, 8})); }
EVERYPAIR_FUNCTION unsigned to_bits(DoubleMask mask) { return vaddvq_u64((uint64x2_t)(mask & DoubleMask{1, 2})); }

}  // namespace everypair::detail::isa

#include "everypair/kernels/math/isa/sleef.hpp"
