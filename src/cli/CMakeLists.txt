# The program. Only backend/ sees Kokkos and the kernels' flags.

everypair_sources(sources backend)
add_library(everypair_backend OBJECT ${sources})
target_link_libraries(everypair_backend PRIVATE everypair fmt::fmt)
target_compile_definitions(everypair_backend PRIVATE EVERYPAIR_VERSION="${PROJECT_VERSION}"
                           EVERYPAIR_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
set_target_properties(everypair_backend PROPERTIES UNITY_BUILD OFF)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /main.cpp$)
everypair_plain_layer(everypair_cli ${sources})
target_compile_options(everypair_cli PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(everypair_cli PUBLIC EVERYPAIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(everypair_cli PUBLIC everypair_io PRIVATE everypair_api CLI11::CLI11 tomlplusplus::tomlplusplus)

add_executable(everypair_program main.cpp $<TARGET_OBJECTS:everypair_backend>)
set_target_properties(everypair_program PROPERTIES OUTPUT_NAME everypair RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(everypair_program PRIVATE everypair_cli fmt::fmt)
