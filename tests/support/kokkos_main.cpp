// The entry point of tests that run kernels.
#include <Kokkos_Core.hpp>

#include "support/runner.hpp"

int main(int argc, char** argv) {
  return run_tests(argc, argv, [&](const std::function<int()>& cases) {
    const Kokkos::ScopeGuard kokkos(argc, argv);
    return cases();
  });
}
