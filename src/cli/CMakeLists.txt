# The program.

# It sees the kernels' flags, to learn what they ask of the processor.
add_library(everypair_processor_check OBJECT processor_check.cpp)
target_link_libraries(everypair_processor_check PRIVATE everypair)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|processor_check).cpp$")
everypair_plain_layer(everypair_cli ${sources})
target_compile_options(everypair_cli PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(everypair_cli PUBLIC everypair_front PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)

add_executable(everypair_program main.cpp $<TARGET_OBJECTS:everypair_processor_check>)
set_target_properties(everypair_program PROPERTIES OUTPUT_NAME everypair RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(everypair_program PRIVATE everypair_cli fmt::fmt)
