# Finds Kokkos. One that the user names (Kokkos_ROOT, a module, Spack) wins. Next comes the one that scripts/setup
# builds, ahead of the system's, for Debian's is serial only.

set(everypair_cache "$ENV{XDG_CACHE_HOME}")
if(NOT everypair_cache)
  set(everypair_cache "$ENV{HOME}/.cache")
endif()
if(NOT TARGET Kokkos::kokkos)
  find_package(Kokkos QUIET HINTS "${everypair_cache}/everypair-tools/kokkos" NO_SYSTEM_ENVIRONMENT_PATH
               NO_CMAKE_SYSTEM_PATH)
endif()
if(NOT TARGET Kokkos::kokkos)
  find_package(Kokkos REQUIRED)
  if(WANTED AND Kokkos_DEVICES STREQUAL SERIAL)
    message(FATAL_ERROR "The system's Kokkos is serial only")
  endif()
endif()

if(EVERYPAIR_REQUIRE_BACKEND AND NOT EVERYPAIR_REQUIRE_BACKEND IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} has no ${EVERYPAIR_REQUIRE_BACKEND}. Set Kokkos_ROOT to one that "
                      "has, and configure again with --fresh.")
endif()
