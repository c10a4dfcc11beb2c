// Vectors on any other processor: 16 bytes, with each function applied lane by lane.
#pragma once

#define EVERYPAIR_BY_LANE(name)                                                                \
  template <class Vector, class... More>                                                       \
  EVERYPAIR_FUNCTION Vector name(Vector x, More... more) {                                     \
    for (unsigned k = 0; k < sizeof x / sizeof x[0]; ++k) x[k] = libm::name(x[k], more[k]...); \
    return x;                                                                                  \
  }

namespace everypair::detail::isa {

inline constexpr const char* kName = "baseline";
using Floats = float __attribute__((vector_size(16)));
using Doubles = double __attribute__((vector_size(16)));

EVERYPAIR_BY_LANE(fma)
EVERYPAIR_BY_LANE(min)
EVERYPAIR_BY_LANE(max)
EVERYPAIR_BY_LANE(sqrt)
EVERYPAIR_BY_LANE(round)
EVERYPAIR_BY_LANE(floor)
EVERYPAIR_BY_LANE(expm1)
EVERYPAIR_BY_LANE(log)
EVERYPAIR_BY_LANE(log1p)
EVERYPAIR_BY_LANE(sin)
EVERYPAIR_BY_LANE(cos)
EVERYPAIR_BY_LANE(tan)
EVERYPAIR_BY_LANE(asin)
EVERYPAIR_BY_LANE(acos)
EVERYPAIR_BY_LANE(tanh)
EVERYPAIR_BY_LANE(erf)
EVERYPAIR_BY_LANE(erfc)
EVERYPAIR_BY_LANE(atan)
EVERYPAIR_BY_LANE(sinh)
EVERYPAIR_BY_LANE(cosh)
EVERYPAIR_BY_LANE(log2)
EVERYPAIR_BY_LANE(log10)
EVERYPAIR_BY_LANE(cbrt)
EVERYPAIR_BY_LANE(lgamma)
EVERYPAIR_BY_LANE(pow)
EVERYPAIR_BY_LANE(atan2)
EVERYPAIR_BY_LANE(hypot)

template <class Mask>
EVERYPAIR_FUNCTION unsigned to_bits(Mask mask) {
  unsigned bits = 0;
  for (unsigned k = 0; k < sizeof mask / sizeof mask[0]; ++k) bits |= mask[k] & (1U << k);
  return bits;
}

}  // namespace everypair::detail::isa

#undef EVERYPAIR_BY_LANE
