# The library, and the program on top of it. Only targets that link Kokkos go through a GPU compiler.

everypair_sources(sources core sweep)
everypair_plain_layer(everypair_sweep ${sources})
target_include_directories(everypair_sweep SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(everypair_sweep PUBLIC MPI::MPI_CXX)

everypair_sources(sources jobs ../kernels)
list(FILTER sources EXCLUDE REGEX /kernels/bits/cuda/)
if(Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP OR Kokkos_ENABLE_SYCL)
  list(FILTER sources EXCLUDE REGEX /kernels/bits/cpu/)
endif()
add_library(everypair STATIC ${sources})
# GCC 12 takes the value of an empty std::optional there for one that is used.
set_source_files_properties(jobs/top_job.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
add_library(everypair::everypair ALIAS everypair)
target_compile_features(everypair PUBLIC cxx_std_20)
target_compile_options(everypair PUBLIC ${EVERYPAIR_KERNEL_FLAGS})
if(Kokkos_ENABLE_CUDA)
  target_compile_options(everypair PUBLIC ${EVERYPAIR_CUDA_FLAGS})
endif()
target_include_directories(everypair SYSTEM PUBLIC ${SLEEF_INCLUDE_DIR})
target_link_libraries(everypair PUBLIC everypair_sweep Kokkos::kokkos ${SLEEF_LIBRARY} PRIVATE fmt::fmt)
add_subdirectory(../kernels/bits/cuda tensor)

if(NOT EVERYPAIR_PROGRAM)
  return()
endif()

everypair_sources(sources io)
everypair_plain_layer(everypair_io ${sources})
target_link_libraries(everypair_io PUBLIC everypair_sweep PRIVATE HDF5::HDF5 ZLIB::ZLIB)

add_subdirectory(formula)
add_subdirectory(cli)
