# Compiler flags.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Whatever compiles a kernel needs these: users' functors and typed formulas too. Compilers fuse multiply-adds
# differently from loop to loop, so contraction is off and the kernels write each one out.
set(EVERYPAIR_KERNEL_FLAGS -ffp-contract=off -fno-math-errno)
set(EVERYPAIR_DISPATCH OFF)
if(EVERYPAIR_ARCH STREQUAL any)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    list(APPEND EVERYPAIR_KERNEL_FLAGS -march=x86-64)
    if(NOT Kokkos_DEVICES MATCHES "CUDA|HIP|SYCL")
      set(EVERYPAIR_DISPATCH ON)
    endif()
  endif()
elseif(EVERYPAIR_ARCH)
  list(APPEND EVERYPAIR_KERNEL_FLAGS -march=${EVERYPAIR_ARCH})
else()
  get_target_property(kokkos_flags Kokkos::kokkoscore INTERFACE_COMPILE_OPTIONS)
  string(REGEX MATCHALL "-m(arch|cpu)=[^;>]+" kokkos_arch "${kokkos_flags}")
  list(APPEND EVERYPAIR_KERNEL_FLAGS ${kokkos_arch})
endif()
# fmt 9 turns constexpr off under nvcc, yet goes on to check format strings with it.
set(EVERYPAIR_CUDA_FLAGS --fmad=false --expt-relaxed-constexpr -DFMT_USE_CONSTEXPR=1)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-psabi)
if(EVERYPAIR_SANITIZE)
  add_compile_options(-fsanitize=${EVERYPAIR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${EVERYPAIR_SANITIZE})
endif()
