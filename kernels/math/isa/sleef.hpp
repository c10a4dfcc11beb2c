// SLEEF's vector functions, as overloads. They are declared here because <sleef.h> takes a second to compile.
#pragma once

#define EVERYPAIR_QUOTE(text) #text
#define EVERYPAIR_SYMBOL(prefix, name) __asm__(EVERYPAIR_QUOTE(prefix) name) __attribute__((const))
#define EVERYPAIR_FROM_SLEEF(name, ulp, floats, doubles)                                                  \
  Floats name floats noexcept EVERYPAIR_SYMBOL(__USER_LABEL_PREFIX__, EVERYPAIR_SLEEF_FLOATS(name, ulp)); \
  Doubles name doubles noexcept EVERYPAIR_SYMBOL(__USER_LABEL_PREFIX__, EVERYPAIR_SLEEF_DOUBLES(name, ulp));

namespace everypair::detail::isa {

EVERYPAIR_FROM_SLEEF(expm1, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(log, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(log1p, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(sin, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(cos, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(tan, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(asin, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(acos, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(tanh, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(erf, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(erfc, u15, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(atan, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(sinh, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(cosh, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(log2, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(log10, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(cbrt, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(lgamma, u10, (Floats), (Doubles))
EVERYPAIR_FROM_SLEEF(pow, u10, (Floats, Floats), (Doubles, Doubles))
EVERYPAIR_FROM_SLEEF(atan2, u10, (Floats, Floats), (Doubles, Doubles))
EVERYPAIR_FROM_SLEEF(hypot, u05, (Floats, Floats), (Doubles, Doubles))

}  // namespace everypair::detail::isa

#undef EVERYPAIR_QUOTE
#undef EVERYPAIR_SYMBOL
#undef EVERYPAIR_FROM_SLEEF
#undef EVERYPAIR_SLEEF_FLOATS
#undef EVERYPAIR_SLEEF_DOUBLES
