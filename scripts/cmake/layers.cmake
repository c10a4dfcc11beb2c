# How the folders of src/ and kernels/ become targets.

# Headers are included as everypair/FOLDER/NAME, in the checkout as in an installed copy.
set(EVERYPAIR_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${EVERYPAIR_INCLUDE_DIR}/everypair)
foreach(path src/everypair.hpp src/core src/exec src/mpi src/sweep src/files src/plan src/jobs src/formula src/api src/io
             src/front src/cli src/python kernels)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${EVERYPAIR_INCLUDE_DIR}/everypair/${name} SYMBOLIC)
endforeach()

# Sets `variable` to the .cpp files in the named folders and below.
function(everypair_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Headers take most of the compiler's time, so it gets a dozen files at once unless the preset says otherwise.
function(everypair_group_sources target)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  endif()
endfunction()

# A static library of plumbing: no Kokkos, so no nvcc, less optimisation (none under sanitizers) and several files a
# unit, for a quick build.
function(everypair_plain_layer name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${EVERYPAIR_INCLUDE_DIR}>)
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O2>)
  if(EVERYPAIR_SANITIZE)
    target_compile_options(${name} PRIVATE -O0)
  endif()
  target_link_libraries(${name} PRIVATE fmt::fmt)
  everypair_group_sources(${name})
endfunction()
