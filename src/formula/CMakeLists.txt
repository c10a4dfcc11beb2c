# The formula compiler, and the built-ins that it generates during the build.

include(toolchain.cmake)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
everypair_plain_layer(everypair_formula ${sources} ${CMAKE_CURRENT_BINARY_DIR}/toolchain_values.cpp)
target_compile_options(everypair_formula PRIVATE $<$<CONFIG:Release>:-O1>)
# This one passes over every row.
set_source_files_properties(samples.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
target_link_libraries(everypair_formula PUBLIC everypair_sweep PRIVATE ${CMAKE_DL_LIBS})

add_executable(generate_builtins generator/main.cpp)
target_compile_options(generate_builtins PRIVATE -O0)
target_link_libraries(generate_builtins PRIVATE everypair_formula fmt::fmt)

set(shards 2)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/builtins_index.cpp)
foreach(shard RANGE 1 ${shards})
  list(APPEND generated ${CMAKE_CURRENT_BINARY_DIR}/builtins_${shard}.cpp)
endforeach()
file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.hpp
     ${PROJECT_SOURCE_DIR}/src/exec/device.hpp)
add_custom_command(OUTPUT builtins.stamp
                   BYPRODUCTS ${generated}
                   COMMAND generate_builtins ${EVERYPAIR_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR} ${shards}
                   COMMAND ${CMAKE_COMMAND} -E touch builtins.stamp
                   DEPENDS generate_builtins ${kernel_headers}
                   COMMENT "Generating the built-in pair functions"
                   VERBATIM)

# Compiled as plugins are, without sanitizers: the kernels' own tests have those, in far fewer instantiations.
add_library(everypair_builtins STATIC builtins.stamp ${generated})
target_link_libraries(everypair_builtins PRIVATE everypair)
target_compile_options(everypair_builtins PRIVATE -O2 -w -g0)
if(EVERYPAIR_SANITIZE)
  target_compile_options(everypair_builtins PRIVATE -fno-sanitize=all)
endif()
set_target_properties(everypair_builtins PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
if(EVERYPAIR_DISPATCH)
  everypair_add_modules(everypair_builtins everypair_builtins everypair/formula/toolchain.hpp prebuilt avx512_vpopcnt)
endif()
