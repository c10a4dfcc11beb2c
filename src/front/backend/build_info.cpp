// Collects the names and versions of what the program was built with.
#include "everypair/front/build_info.hpp"

#include <fmt/format.h>

#include <Kokkos_Core.hpp>

#include "everypair/jobs/identity.hpp"
#include "everypair/mpi/world.hpp"

namespace everypair::detail {

BuildInfo build_info() {
  return {Kokkos::DefaultExecutionSpace::name(),
          vector_instructions(),
          fmt::format("{}.{}.{}", KOKKOS_VERSION / 10000, KOKKOS_VERSION / 100 % 100, KOKKOS_VERSION % 100),
          EVERYPAIR_COMPILER,
          sleef_version(),
          mpi_version()};
}

}  // namespace everypair::detail
