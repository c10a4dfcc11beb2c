# The library, and the program on top of it. Only targets that link Kokkos go through a GPU compiler.

everypair_sources(sources core sweep)
everypair_plain_layer(everypair_sweep ${sources})
target_include_directories(everypair_sweep SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(everypair_sweep PUBLIC MPI::MPI_CXX)

everypair_sources(sources jobs ../kernels)
add_library(everypair STATIC ${sources})
add_library(everypair::everypair ALIAS everypair)
target_compile_features(everypair PUBLIC cxx_std_20)
target_compile_options(everypair PUBLIC ${EVERYPAIR_KERNEL_FLAGS})
if(Kokkos_ENABLE_CUDA)
  target_compile_options(everypair PUBLIC ${EVERYPAIR_CUDA_FLAGS})
endif()
target_include_directories(everypair SYSTEM PUBLIC ${SLEEF_INCLUDE_DIR})
target_link_libraries(everypair PUBLIC everypair_sweep Kokkos::kokkos ${SLEEF_LIBRARY} PRIVATE fmt::fmt)

if(NOT EVERYPAIR_PROGRAM)
  return()
endif()

everypair_sources(sources io)
if(sources)
  everypair_plain_layer(everypair_io ${sources})
  target_link_libraries(everypair_io PUBLIC everypair_sweep PRIVATE HDF5::HDF5 ZLIB::ZLIB)
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/formula/CMakeLists.txt)
  add_subdirectory(formula)
endif()
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cli/CMakeLists.txt)
  add_subdirectory(cli)
endif()
