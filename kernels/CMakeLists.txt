# Adds the kernels of this build's backend to the library.

everypair_sources(sources .)
set(cpu_sources ${sources})
list(FILTER cpu_sources INCLUDE REGEX "/cpu/[^/]*$")
list(FILTER sources EXCLUDE REGEX "/(cpu|(kernels/?\\.?|bits|points)/cuda)/[^/]*$")
if(Kokkos_ENABLE_CUDA)
  list(FILTER sources EXCLUDE REGEX "/host/[^/]*$")
else()
  list(FILTER sources EXCLUDE REGEX "/cuda/[^/]*$")
endif()
target_sources(everypair PRIVATE ${sources})
add_subdirectory(cuda)

if(Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP OR Kokkos_ENABLE_SYCL)
  return()
endif()

# The library's code for CPU vectors. The rest reaches it only through cpu/entry_points.hpp, so it can be built once for
# each instruction set.
add_library(everypair_cpu OBJECT ${cpu_sources})
target_include_directories(everypair_cpu SYSTEM PRIVATE ${SLEEF_INCLUDE_DIR})
target_link_libraries(everypair_cpu PRIVATE everypair_sweep Kokkos::kokkos everypair_flags fmt::fmt)
if(EVERYPAIR_DISPATCH)
  everypair_add_modules(everypair everypair_cpu everypair/kernels/cpu/entry_points.hpp cpu_kernels)
else()
  target_sources(everypair PRIVATE $<TARGET_OBJECTS:everypair_cpu>)
endif()
