// Compiled with the kernels' flags, to see what they see.
#include "everypair/cli/build_info.hpp"

#include <fmt/format.h>
#include <sleef.h>

#include <Kokkos_Core.hpp>

#include "everypair/mpi/world.hpp"

namespace everypair::detail {

BuildInfo build_info() {
#if defined(__AVX512F__)
  const char* const vectors = "AVX-512";
#elif defined(__AVX2__)
  const char* const vectors = "AVX2";
#elif defined(__ARM_NEON)
  const char* const vectors = "NEON";
#else
  const char* const vectors = "none";
#endif
  return {Kokkos::DefaultExecutionSpace::name(),
          vectors,
          fmt::format("{}.{}.{}", KOKKOS_VERSION / 10000, KOKKOS_VERSION / 100 % 100, KOKKOS_VERSION % 100),
          EVERYPAIR_COMPILER,
          fmt::format("{}.{}.{}", SLEEF_VERSION_MAJOR, SLEEF_VERSION_MINOR, SLEEF_VERSION_PATCHLEVEL),
          mpi_version()};
}

}  // namespace everypair::detail
