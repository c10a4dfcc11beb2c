// Runs a function of everypair::math over samples, on each lane type, and measures its error.
#pragma once

#ifdef __CUDACC__
#pragma nv_diag_suppress 20208  // about long double, which only the host's references use
#endif

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "everypair/kernels/math/functions.hpp"

// A functor that returns an expression in x.
#define MATH_FUNCTOR(Name, expression)           \
  struct Name {                                  \
    template <class T>                           \
    EVERYPAIR_FUNCTION T operator()(T x) const { \
      return expression;                         \
    }                                            \
  }

namespace everypair::test {

template <class Function, class Real>
struct InPlace {
  Real* values;
  KOKKOS_FUNCTION void operator()(int k) const { values[k] = Function{}(values[k]); }
};

template <class Function, class Real>
std::vector<Real> in_kernel(std::vector<Real> values) {
  const Kokkos::View<Real*, Kokkos::HostSpace> host(values.data(), values.size());
  const Kokkos::View<Real*> device("everypair::samples", values.size());
  Kokkos::deep_copy(device, host);
  Kokkos::parallel_for("everypair::evaluate", values.size(), InPlace<Function, Real>{device.data()});
  Kokkos::deep_copy(host, device);
  return values;
}

// On Lanes where the build has them, else on the host's scalars.
template <class Function, class Real>
std::vector<Real> on_host(std::vector<Real> values) {
#if EVERYPAIR_HAS_LANES
  const std::size_t size = values.size();
  values.resize(size + Lanes<Real>::kCount);
  for (std::size_t k = 0; k < size; k += Lanes<Real>::kCount)
    Function{}(Lanes<Real>::load(&values[k])).store(&values[k]);
  values.resize(size);
#else
  for (Real& value : values) value = Function{}(value);
#endif
  return values;
}

using Reference = long double (*)(long double);

struct Worst {
  double error = 0;
  double at = 0;
};

// The error in units of the last place. NaN, infinity and the sign of zero must be matched exactly.
template <class Real>
double ulps(Real got, long double want) {
  using Limits = std::numeric_limits<Real>;
  const auto rounded = static_cast<Real>(want);
  if (std::isnan(want)) return std::isnan(got) ? 0 : HUGE_VAL;
  if (std::isnan(got) || std::signbit(got) != std::signbit(want)) return HUGE_VAL;
  if (std::isinf(rounded) || want == 0) return got == rounded ? 0 : HUGE_VAL;
  const int exponent = std::max(std::ilogb(want), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(got - want), Limits::digits - 1 - exponent));
}

// The relative error, where a tiny result may have been flushed to zero.
template <class Real>
double relative(Real got, long double want) {
  const long double tiny = 2 * std::numeric_limits<Real>::min();
  if (std::abs(want) < tiny) return std::abs(got) <= tiny && (want != 0 || got == 0) ? 0 : HUGE_VAL;
  if (!std::isfinite(got) || !std::isfinite(static_cast<Real>(want))) return ulps(got, want);
  return static_cast<double>(std::abs(got / want - 1));
}

template <class Function, class Real>
Worst worst(const std::vector<Real>& samples, Reference reference, double (*error_of)(Real, long double)) {
  const std::vector<Real> results[] = {in_kernel<Function>(samples), on_host<Function>(samples)};
  Worst found;
  for (std::size_t k = 0; k < samples.size(); ++k) {
    const long double want = reference(samples[k]);
    for (const auto& got : results) {
      const double error = error_of(got[k], want);
      if (error > found.error) found = {error, samples[k]};
    }
  }
  return found;
}

template <class Real>
void add_uniform(std::vector<Real>& samples, double low, double high, int count) {
  std::mt19937_64 random(samples.size());
  std::uniform_real_distribution<double> uniform(low, high);
  for (int k = 0; k < count; ++k) samples.push_back(static_cast<Real>(uniform(random)));
}

// Zeros, infinities, NaN, and both signs of a few numbers at every normal exponent.
template <class Real>
std::vector<Real> every_magnitude() {
  using Limits = std::numeric_limits<Real>;
  std::vector<Real> samples = {0, Limits::infinity(), Limits::quiet_NaN(), Limits::max()};
  for (int exponent = Limits::min_exponent; exponent < Limits::max_exponent; ++exponent) {
    for (const Real mantissa : {1.0, 1.2345678901234567, 1.5, 1.9876543210987654})
      samples.push_back(std::ldexp(mantissa, exponent));
  }
  for (std::size_t k = samples.size(); k-- > 0;) samples.push_back(-samples[k]);
  return samples;
}

}  // namespace everypair::test
