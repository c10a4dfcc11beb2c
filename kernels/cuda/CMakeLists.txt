# The tuned searches for NVIDIA cards from Ampere on. Hopper's warp-group instructions need the target sm_90a, and
# Kokkos's compiler wrapper takes one target only. So these files get the library's flags by copy, with that one changed.

if(NOT Kokkos_ENABLE_CUDA OR NOT Kokkos_ARCH MATCHES "AMPERE|ADA|HOPPER|BLACKWELL")
  return()
endif()
option(EVERYPAIR_WGMMA "Use warp-group matrix instructions on Hopper GPUs" ON)

everypair_sources(sources . ../bits/cuda ../points/cuda)
set(options $<TARGET_PROPERTY:everypair,COMPILE_OPTIONS>)
if(EVERYPAIR_WGMMA AND Kokkos_ARCH MATCHES "HOPPER90" AND Kokkos_CXX_COMPILER_ID STREQUAL "NVIDIA")
  set(options $<FILTER:${options},EXCLUDE,^-arch=> -gencode=arch=compute_90a,code=sm_90a -DEVERYPAIR_HOPPER)
else()
  list(FILTER sources EXCLUDE REGEX "_wgmma.cpp$")
endif()
add_library(everypair_tensor OBJECT ${sources})
target_include_directories(everypair_tensor PRIVATE $<TARGET_PROPERTY:everypair,INCLUDE_DIRECTORIES>)
target_compile_definitions(everypair_tensor PRIVATE $<TARGET_PROPERTY:everypair,COMPILE_DEFINITIONS>)
target_compile_options(everypair_tensor PRIVATE ${options})

target_sources(everypair PRIVATE $<TARGET_OBJECTS:everypair_tensor>)
set_property(SOURCE ../bits/engine.cpp ../points/loops.cpp TARGET_DIRECTORY everypair
             APPEND PROPERTY COMPILE_DEFINITIONS EVERYPAIR_TENSOR_CORES)
