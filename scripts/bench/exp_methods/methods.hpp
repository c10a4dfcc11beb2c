// The ways of computing exp that the benchmark compares. Those that do not start with "math::" are not in the kernels.
#pragma once

#include "everypair/kernels/math/functions.hpp"

#ifdef __CUDACC__
#include "cuda.hpp"
#else
#include "cpu.hpp"
#endif

namespace everypair::bench {

inline constexpr int kTableSize = 64;

// Each method has a kName and of(x, table), where table[j] is 2^(j / kTableSize).
struct Method {
  static constexpr bool kNonpositive = false;
  static constexpr bool kFactored = false;
};

#define EVERYPAIR_METHOD(Name, name, nonpositive, expression) \
  struct Name : Method {                                      \
    static constexpr const char* kName = name;                \
    static constexpr bool kNonpositive = nonpositive;         \
    template <class T>                                        \
    EVERYPAIR_FUNCTION static T of(T x, const ScalarOf<T>*) { \
      return expression;                                      \
    }                                                         \
  }

EVERYPAIR_METHOD(Library, kLibraryName, false, library_exp(x));
EVERYPAIR_METHOD(Polynomial, "polynomial", false, detail::exp_by_polynomial<detail::kExpAccurate>(x));
EVERYPAIR_METHOD(Exp, "math::exp", false, math::exp(x));
EVERYPAIR_METHOD(Exp2, "math::exp2", false, math::exp2(x));
EVERYPAIR_METHOD(ExpNonpositive, "math::exp_nonpositive", true, math::exp_nonpositive(x));
EVERYPAIR_METHOD(Exp2Nonpositive, "math::exp2_nonpositive", true, math::exp2_nonpositive(x));
EVERYPAIR_METHOD(FastExp, "math::fast::exp", false, math::fast::exp(x));
EVERYPAIR_METHOD(FastExp2Nonpositive, "math::fast::exp2_nonpositive", true, math::fast::exp2_nonpositive(x));

// One load for each lane, and a short Taylor series.
struct TableInMemory : Method {
  static constexpr const char* kName = "table in memory";

  template <class T>
  EVERYPAIR_FUNCTION static T of(T x, const ScalarOf<T>* table) {
    using namespace detail;
    using F = Format<ScalarOf<T>>;
    x = math::max(x, T(exp_argument<kExpAccurate>(-1 - F::kBias - F::kFractionBits)));
    x = math::min(x, T(exp_argument<kExpAccurate>(F::kBias + 2)));
    const T rounder = F::kRounder / kTableSize + 2 * F::kBias;
    const T rounded = exp_rounded<kExpAccurate>(x, rounder);
    const T r = exp_remainder<kExpAccurate>(x, rounded - rounder);
    const auto words = to_words(rounded);
    T entry{};
    if constexpr (kIsLanes<T>) {
      for (int k = 0; k < T::kCount; ++k) entry.vector[k] = table[words[k] % kTableSize];
    } else {
      entry = table[words % kTableSize];
    }
    T series = math::fma(r, T(0.5), T(1));
    if constexpr (sizeof(ScalarOf<T>) == sizeof(double)) {
      series = math::fma(r * r, math::fma(r, math::fma(r, 1.0 / 120, 1.0 / 24), 1.0 / 6), series);
    }
    const auto k = words / kTableSize;
    return math::fma(entry * r, series, entry) * power_of_two<T>(k >> 1) * power_of_two<T>(k - (k >> 1));
  }
};

// exp(a + b) as exp(a) exp(b). Its error is measured on an exact split; when timed, the factors are made beforehand.
struct Factored : Method {
  static constexpr const char* kName = "factored";
  static constexpr bool kFactored = true;

  template <class T>
  EVERYPAIR_FUNCTION static T of(T x, const ScalarOf<T>*) {
    const T a = math::where(math::abs(x) < T(1000), math::round(x * T(0.5)), T(0));
    return math::exp(a) * math::exp(x - a);
  }
};

}  // namespace everypair::bench
