# The library and its kernels' tests as one program for 64-bit Arm, without MPI. scripts/test-neon builds and runs it.
cmake_minimum_required(VERSION 3.22)
project(everypair_neon LANGUAGES CXX)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set(PROJECT_SOURCE_DIR ${root})
set(EVERYPAIR_ARCH armv8-a)
include(${root}/scripts/cmake/flags.cmake)
include(${root}/scripts/cmake/layers.cmake)

find_library(KOKKOS trilinos_kokkoscore REQUIRED)
find_library(SLEEF sleef REQUIRED)
find_path(SLEEF_INCLUDE_DIR sleef.h REQUIRED)
find_library(CATCH Catch2) # version 2 is a header alone
find_path(KOKKOS_INCLUDE_DIR Kokkos_Core.hpp PATH_SUFFIXES trilinos REQUIRED)
include_directories(${root}/tests ${EVERYPAIR_INCLUDE_DIR})
include_directories(SYSTEM ${KOKKOS_INCLUDE_DIR} ${SLEEF_INCLUDE_DIR})
add_compile_options(${EVERYPAIR_KERNEL_FLAGS} -fopenmp-simd -DFMT_HEADER_ONLY -DEVERYPAIR_WITHOUT_MPI)

add_executable(test_neon ${root}/src/mpi/without_mpi.cpp ${root}/src/api/search.cpp
               ${root}/tests/support/kokkos_main.cpp ${root}/tests/support/runner.cpp
               ${root}/tests/support/search_driver.cpp)
target_link_libraries(test_neon PRIVATE ${KOKKOS} ${SLEEF} $<$<BOOL:${CATCH}>:${CATCH}>)

# One unit a folder, since headers take most of the time.
foreach(folder tests/jobs/sum tests/jobs/rows kernels src/jobs tests/jobs/bits tests/jobs/points
               tests/kernels/math src/core src/exec src/sweep src/files src/plan)
  everypair_sources(sources ${root}/${folder})
  list(FILTER sources EXCLUDE REGEX /cuda/)
  string(REPLACE / _ name ${folder})
  add_library(${name} OBJECT ${sources})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(test_neon PRIVATE ${name})
endforeach()
