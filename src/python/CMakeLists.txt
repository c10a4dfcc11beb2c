# The Python package: the module _core, and the files of everypair/ beside it in build/python.

if(Kokkos_ENABLE_HIP OR Kokkos_ENABLE_SYCL)
  set(reason "The Python package needs a Kokkos for the host or for CUDA, and the one in ${Kokkos_DIR} is for neither")
  if(SKBUILD)
    message(FATAL_ERROR "${reason}. Set Kokkos_ROOT to another.")
  endif()
  message(WARNING "${reason}, so it is left out.")
  return()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_hint
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_hint})

# Only these see Kokkos, so that nanobind stays out of a GPU compiler's sight.
set(backend host)
if(Kokkos_ENABLE_CUDA)
  set(backend cuda)
endif()
add_library(everypair_session STATIC session.cpp device_arrays.cpp backend/${backend}.cpp)
target_link_libraries(everypair_session PRIVATE everypair_front everypair fmt::fmt)
everypair_group_sources(everypair_session)
target_compile_options(everypair_session PRIVATE $<$<CONFIG:Release>:-O1>)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(session|device_arrays).cpp$")
nanobind_add_module(everypair_python NB_STATIC NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
set(package ${PROJECT_BINARY_DIR}/python/everypair)
set_target_properties(everypair_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                                                  INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(everypair_python PRIVATE everypair_session everypair_front fmt::fmt)
# Another module may bring another Kokkos.
target_link_options(everypair_python PRIVATE LINKER:--exclude-libs,ALL)
everypair_group_sources(everypair_python)
target_compile_options(everypair_python PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(nanobind-static PRIVATE $<$<CONFIG:Release>:-O1> -w)

file(GLOB files CONFIGURE_DEPENDS everypair/*.py everypair/*.pyi everypair/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

# What pip installs, with the headers that compile a typed formula.
set(for_pip COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS everypair_python LIBRARY DESTINATION everypair ${for_pip})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/core ${PROJECT_SOURCE_DIR}/src/exec ${PROJECT_SOURCE_DIR}/kernels
        DESTINATION everypair/include/everypair ${for_pip} FILES_MATCHING PATTERN *.hpp)
