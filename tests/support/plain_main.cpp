// The entry point of tests that need no Kokkos.
#include "support/runner.hpp"

int main(int argc, char** argv) {
  return run_tests(argc, argv, [](const std::function<int()>& cases) { return cases(); });
}
