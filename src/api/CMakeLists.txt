# Requests and their binding, which need no Kokkos, and the C++ calls on top of them.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(calls|search).cpp$")
everypair_plain_layer(everypair_api ${sources})
target_compile_options(everypair_api PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(everypair_api PUBLIC everypair_formula
                      INTERFACE $<LINK_ONLY:everypair_builtins> $<LINK_ONLY:everypair>)

# Users link this. The target `everypair` has all but formulas, and so does not wait for the built-ins.
target_sources(everypair PRIVATE search.cpp)
add_library(everypair_calls STATIC calls.cpp)
add_library(everypair::everypair ALIAS everypair_calls)
set_target_properties(everypair_calls PROPERTIES EXPORT_NAME everypair)
set_target_properties(everypair PROPERTIES EXPORT_NAME everypair_jobs)
target_link_libraries(everypair_calls PUBLIC everypair PRIVATE everypair_api)
set(headers "$<INSTALL_PREFIX>")
cmake_path(APPEND headers ${CMAKE_INSTALL_INCLUDEDIR})
target_compile_definitions(everypair_calls INTERFACE $<INSTALL_INTERFACE:EVERYPAIR_INSTALLED_HEADERS="${headers}">)
