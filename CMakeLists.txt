cmake_minimum_required(VERSION 3.22)
project(everypair VERSION 0.1.0 DESCRIPTION "Exact computation over every pair of N things" LANGUAGES C CXX)

option(EVERYPAIR_PROGRAM "Build the everypair program as well as the library" ${PROJECT_IS_TOP_LEVEL})
option(EVERYPAIR_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
set(EVERYPAIR_ARCH native CACHE STRING "The processor to build for, as in -march; empty for the compiler's default")
set(EVERYPAIR_SANITIZE "" CACHE STRING "Sanitizers, as in -fsanitize")

include(GNUInstallDirs)
include(scripts/cmake/flags.cmake)
include(scripts/cmake/kokkos.cmake)
include(scripts/cmake/libraries.cmake)
include(scripts/cmake/layers.cmake)

add_subdirectory(src)
if(EVERYPAIR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
