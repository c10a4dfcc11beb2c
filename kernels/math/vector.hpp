// Lanes and LaneMask: a processor's widest vector, with the operators of a number. Include lanes.hpp, not this.
#pragma once

#if defined(__AVX512F__) && defined(__AVX512DQ__)
#define EVERYPAIR_AVX512
#include "everypair/kernels/math/isa/avx512.hpp"
#elif defined(__AVX2__) && defined(__FMA__)
#define EVERYPAIR_AVX2
#include "everypair/kernels/math/isa/avx2.hpp"
#elif defined(__aarch64__)
#include "everypair/kernels/math/isa/neon.hpp"
#else
#include "everypair/kernels/math/isa/baseline.hpp"
#endif

namespace everypair {
namespace detail {

template <class Real>
struct VectorTypes;
template <>
struct VectorTypes<float> {
  using Vector = isa::Floats;
  using Word = __UINT32_TYPE__;
  using Words = Word __attribute__((vector_size(sizeof(Vector))));
};
template <>
struct VectorTypes<double> {
  using Vector = isa::Doubles;
  using Word = __UINT64_TYPE__;
  using Words = Word __attribute__((vector_size(sizeof(Vector))));
};

}  // namespace detail

// True or false in each lane. && and || evaluate both sides.
template <class Real>
struct LaneMask {
  using Vector = decltype(typename detail::VectorTypes<Real>::Vector{} < Real{});
  static constexpr int kCount = sizeof(Vector) / sizeof(Real);

  Vector vector;

  LaneMask() = default;
  EVERYPAIR_FUNCTION explicit LaneMask(Vector lanes) : vector(lanes) {}
  EVERYPAIR_FUNCTION LaneMask(bool every) : vector(Vector{} - int{every}) {}

  // Lane k is bit k. Higher bits are ignored.
  EVERYPAIR_FUNCTION static LaneMask from_bits(unsigned bits) {
    using Word = typename detail::VectorTypes<Real>::Word;
    typename detail::VectorTypes<Real>::Words bit{};
#pragma GCC unroll 16
    for (int k = 0; k < kCount; ++k) bit[k] = Word{1} << k;
    return LaneMask((bit & Word{bits}) == bit);
  }
  EVERYPAIR_FUNCTION unsigned to_bits() const { return detail::isa::to_bits(vector); }
  EVERYPAIR_FUNCTION bool operator[](int lane) const { return vector[lane] != 0; }

  friend EVERYPAIR_FUNCTION LaneMask operator!(LaneMask a) { return LaneMask(~a.vector); }
  friend EVERYPAIR_FUNCTION LaneMask operator&(LaneMask a, LaneMask b) { return LaneMask(a.vector & b.vector); }
  friend EVERYPAIR_FUNCTION LaneMask operator|(LaneMask a, LaneMask b) { return LaneMask(a.vector | b.vector); }
  friend EVERYPAIR_FUNCTION LaneMask operator^(LaneMask a, LaneMask b) { return LaneMask(a.vector ^ b.vector); }
  friend EVERYPAIR_FUNCTION LaneMask operator&&(LaneMask a, LaneMask b) { return a & b; }
  friend EVERYPAIR_FUNCTION LaneMask operator||(LaneMask a, LaneMask b) { return a | b; }
};

// kCount numbers of type Real. Any plain number converts to it, filling every lane.
template <class Real>
struct Lanes {
  using Vector = typename detail::VectorTypes<Real>::Vector;
  using Words = typename detail::VectorTypes<Real>::Words;
  using Mask = LaneMask<Real>;
  static constexpr int kCount = sizeof(Vector) / sizeof(Real);

  Vector vector;

  Lanes() = default;
  EVERYPAIR_FUNCTION explicit Lanes(Vector lanes) : vector(lanes) {}
  // Subtracting zero, unlike adding it, keeps the sign of -0, so it compiles to a bare broadcast.
  template <class Number>
  requires std::is_arithmetic_v<Number> EVERYPAIR_FUNCTION Lanes(Number every)
      : vector(static_cast<Real>(every) - Vector{}) {}

  // 0, 1, 2, ...
  EVERYPAIR_FUNCTION static Lanes iota() {
    Vector lanes{};
#pragma GCC unroll 16
    for (int k = 0; k < kCount; ++k) lanes[k] = static_cast<Real>(k);
    return Lanes(lanes);
  }

  // Neither needs alignment.
  EVERYPAIR_FUNCTION static Lanes load(const Real* from) {
    return Lanes(reinterpret_cast<const Unaligned*>(from)->vector);
  }
  EVERYPAIR_FUNCTION void store(Real* to) const { reinterpret_cast<Unaligned*>(to)->vector = vector; }

  EVERYPAIR_FUNCTION Real operator[](int lane) const { return vector[lane]; }

  // The upper half of the lanes is combined with the lower until one is left: the same order every time.
  template <class Combine>
  EVERYPAIR_FUNCTION Real fold(Combine combine) const {
    Real lanes[kCount];
    store(lanes);
#pragma GCC unroll 4
    for (int half = kCount / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
      for (int k = 0; k < half; ++k) lanes[k] = combine(lanes[k], lanes[k + half]);
    }
    return lanes[0];
  }
  EVERYPAIR_FUNCTION Real sum() const {
    return fold([](Real a, Real b) { return a + b; });
  }
  // In both, any NaN wins and -0 is below +0, so the order of the lanes does not matter.
  EVERYPAIR_FUNCTION Real min() const {
    return fold([](Real a, Real b) { return b < a || __builtin_isnan(b) || (b == a && __builtin_signbit(b)) ? b : a; });
  }
  EVERYPAIR_FUNCTION Real max() const { return -(-*this).min(); }

  friend EVERYPAIR_FUNCTION Lanes operator+(Lanes a) { return a; }
  friend EVERYPAIR_FUNCTION Lanes operator-(Lanes a) { return Lanes(-a.vector); }
  friend EVERYPAIR_FUNCTION Lanes operator+(Lanes a, Lanes b) { return Lanes(a.vector + b.vector); }
  friend EVERYPAIR_FUNCTION Lanes operator-(Lanes a, Lanes b) { return Lanes(a.vector - b.vector); }
  friend EVERYPAIR_FUNCTION Lanes operator*(Lanes a, Lanes b) { return Lanes(a.vector * b.vector); }
  friend EVERYPAIR_FUNCTION Lanes operator/(Lanes a, Lanes b) { return Lanes(a.vector / b.vector); }
  EVERYPAIR_FUNCTION Lanes& operator+=(Lanes other) { return *this = *this + other; }
  EVERYPAIR_FUNCTION Lanes& operator-=(Lanes other) { return *this = *this - other; }
  EVERYPAIR_FUNCTION Lanes& operator*=(Lanes other) { return *this = *this * other; }
  EVERYPAIR_FUNCTION Lanes& operator/=(Lanes other) { return *this = *this / other; }

  friend EVERYPAIR_FUNCTION Mask operator==(Lanes a, Lanes b) { return Mask(a.vector == b.vector); }
  friend EVERYPAIR_FUNCTION Mask operator!=(Lanes a, Lanes b) { return Mask(a.vector != b.vector); }
  friend EVERYPAIR_FUNCTION Mask operator<(Lanes a, Lanes b) { return Mask(a.vector < b.vector); }
  friend EVERYPAIR_FUNCTION Mask operator<=(Lanes a, Lanes b) { return Mask(a.vector <= b.vector); }
  friend EVERYPAIR_FUNCTION Mask operator>(Lanes a, Lanes b) { return Mask(a.vector > b.vector); }
  friend EVERYPAIR_FUNCTION Mask operator>=(Lanes a, Lanes b) { return Mask(a.vector >= b.vector); }

 private:
  struct __attribute__((packed, may_alias)) Unaligned {
    Vector vector;
  };
};

namespace math {

template <class Real>
EVERYPAIR_FUNCTION bool any(LaneMask<Real> mask) {
  return mask.to_bits() != 0;
}
template <class Real>
EVERYPAIR_FUNCTION bool all(LaneMask<Real> mask) {
  return mask.to_bits() == (1U << LaneMask<Real>::kCount) - 1;
}

template <class Real>
EVERYPAIR_FUNCTION Lanes<Real> where(LaneMask<Real> mask, std::type_identity_t<Lanes<Real>> a,
                                     std::type_identity_t<Lanes<Real>> b) {
  return Lanes<Real>(mask.vector ? a.vector : b.vector);
}

}  // namespace math
}  // namespace everypair
