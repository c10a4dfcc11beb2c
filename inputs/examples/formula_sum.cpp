// The energy of N charges on a helix and the force on the first, from a typed formula. Usage: formula_sum [N]
#include <cmath>
#include <cstdio>
#include <everypair/everypair.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const int n = argc > 1 ? std::stoi(argv[1]) : 1000;
  std::vector<double> x(n), y(n), z(n), q(n);
  for (int i = 0; i < n; ++i) x[i] = std::cos(i), y[i] = std::sin(i), z[i] = 0.1 * i, q[i] = i % 2 ? -1 : 1;

  const everypair::Context context{.progress = [](double done) {
    std::fprintf(stderr, "%.0f%%\n", 100 * done);
    return true;
  }};
  const auto result = everypair::sum(context, {{"x", x}, {"y", y}, {"z", z}, {"q", q}},
                                     {.formula = "q_i*q_j/sqrt(r2 + softening)",
                                      .set = {{"softening", 0.01}},
                                      .forces = true,
                                      .options = {.skip = {{0, 1}, {1, 2}}}});

  std::printf("energy %.12g\n", result.totals[0]);
  const auto values = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), result.values);
  for (int k = 1; k <= 3; ++k) std::printf("%s %.6f\n", result.names[k].c_str(), values(0, k));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
