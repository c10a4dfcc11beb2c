# Finds the libraries other than Kokkos. Nothing is downloaded.

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(SLEEF_INCLUDE_DIR sleef.h REQUIRED)
find_library(SLEEF_LIBRARY sleef REQUIRED)

if(EVERYPAIR_PROGRAM)
  set(HDF5_PREFER_PARALLEL ON)
  find_package(HDF5 REQUIRED COMPONENTS C)
  if(NOT HDF5_IS_PARALLEL)
    message(FATAL_ERROR "everypair needs parallel HDF5 (Debian: libhdf5-openmpi-dev); set HDF5_ROOT to one")
  endif()
  find_package(ZLIB REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(tomlplusplus REQUIRED)
endif()

if(EVERYPAIR_TESTS)
  find_package(Catch2 REQUIRED)
endif()
