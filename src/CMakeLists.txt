# The library, and the program on top of it. Only targets that link Kokkos go through a GPU compiler.

everypair_sources(sources core sweep mpi files)
if(EVERYPAIR_MPI)
  list(FILTER sources EXCLUDE REGEX "/mpi/without_mpi.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/mpi/(ranks|world).cpp$")
endif()
everypair_plain_layer(everypair_sweep ${sources})
target_include_directories(everypair_sweep SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
if(EVERYPAIR_MPI)
  target_link_libraries(everypair_sweep PUBLIC MPI::MPI_CXX)
else()
  target_compile_definitions(everypair_sweep PUBLIC EVERYPAIR_WITHOUT_MPI)
endif()

everypair_sources(sources exec plan jobs)
add_library(everypair STATIC ${sources})
target_compile_features(everypair PUBLIC cxx_std_20)
# Kokkos exports a -march of its own, and the last one wins, so the kernels' flags come from a target linked after it.
add_library(everypair_flags INTERFACE)
target_compile_options(everypair_flags INTERFACE ${EVERYPAIR_KERNEL_FLAGS})
if(Kokkos_ENABLE_CUDA)
  target_compile_options(everypair PUBLIC ${EVERYPAIR_CUDA_FLAGS})
endif()
target_include_directories(everypair SYSTEM PUBLIC ${SLEEF_INCLUDE_DIR})
target_link_libraries(everypair PUBLIC everypair_sweep Kokkos::kokkos everypair_flags ${SLEEF_LIBRARY} PRIVATE fmt::fmt)
add_subdirectory(../kernels kernels)

add_subdirectory(formula)
add_subdirectory(api)

if(NOT EVERYPAIR_PROGRAM)
  return()
endif()

everypair_sources(sources io)
everypair_plain_layer(everypair_io ${sources})
target_link_libraries(everypair_io PUBLIC everypair_sweep PRIVATE HDF5::HDF5 everypair_compression)

add_subdirectory(cli)
