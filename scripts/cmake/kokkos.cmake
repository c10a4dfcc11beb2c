# Finds Kokkos. One that the user names (Kokkos_ROOT, a module, Spack) wins. Next comes the one that scripts/setup
# builds, ahead of the system's or a conda environment's, which it builds only where those have no OpenMP.

set(everypair_cache "$ENV{XDG_CACHE_HOME}")
if(NOT everypair_cache)
  set(everypair_cache "$ENV{HOME}/.cache")
endif()
if(NOT TARGET Kokkos::kokkos)
  find_package(Kokkos QUIET HINTS "${everypair_cache}/everypair-tools/kokkos" NO_SYSTEM_ENVIRONMENT_PATH
               NO_CMAKE_SYSTEM_PATH)
endif()
if(NOT TARGET Kokkos::kokkos)
  find_package(Kokkos REQUIRED HINTS "$ENV{CONDA_PREFIX}")
  if(WANTED AND NOT Kokkos_DEVICES MATCHES "OPENMP|CUDA|HIP|SYCL")
    message(FATAL_ERROR "The system's Kokkos has no OpenMP")
  endif()
endif()

# A project that builds Kokkos itself may not say which version it is.
function(everypair_require_kokkos least purpose)
  if(Kokkos_VERSION AND Kokkos_VERSION VERSION_LESS least)
    message(FATAL_ERROR "${purpose} needs Kokkos ${least} or later, and the one in ${Kokkos_DIR} is ${Kokkos_VERSION}. "
                        "Set Kokkos_ROOT to another, and configure again with --fresh.")
  endif()
endfunction()

everypair_require_kokkos(3.4 everypair)
if(Kokkos_ENABLE_CUDA)
  everypair_require_kokkos(4.0 "A CUDA build")
  # CUB sorts keys of several fields from this version on.
  find_package(CUDAToolkit 12.2 REQUIRED)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
    everypair_require_kokkos(4.7.01 "CUDA 13")
  endif()
endif()

if(EVERYPAIR_REQUIRE_BACKEND AND NOT EVERYPAIR_REQUIRE_BACKEND IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} has no ${EVERYPAIR_REQUIRE_BACKEND}. Set Kokkos_ROOT to one that "
                      "has, and configure again with --fresh.")
endif()
