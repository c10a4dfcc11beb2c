// The potential energy of N charges on a helix, from a hand-written pair function. Usage: pair_sum [N]
#include <cmath>
#include <cstdio>
#include <everypair/everypair.hpp>
#include <string>

struct SoftCoulomb {
  static constexpr bool kSymmetric = true;
  double softening;

  template <class T>
  EVERYPAIR_FUNCTION T operator()(const T* i, const T* j) const {
    using everypair::math::fma, everypair::math::rsqrt;
    const T dx = i[0] - j[0], dy = i[1] - j[1], dz = i[2] - j[2];
    return i[3] * j[3] * rsqrt(fma(dx, dx, fma(dy, dy, fma(dz, dz, T(softening)))));
  }
};

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const int n = argc > 1 ? std::stoi(argv[1]) : 1000;
  const Kokkos::View<double* [4], Kokkos::HostSpace> charges("x y z q", n);
  for (int i = 0; i < n; ++i) {
    charges(i, 0) = std::cos(i), charges(i, 1) = std::sin(i), charges(i, 2) = 0.1 * i, charges(i, 3) = i % 2 ? -1 : 1;
  }
  const Kokkos::Timer timer;
  const auto result = everypair::sum({}, charges, SoftCoulomb{0.01}, {.skip = {{0, 1}, {1, 2}}});
  std::printf("energy %.12g in %.6f s\n", result.totals[0], timer.seconds());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
