# What the program and the Python module share. Only backend/ sees Kokkos and the kernels' flags.

everypair_sources(sources backend)
add_library(everypair_backend STATIC ${sources})
target_link_libraries(everypair_backend PRIVATE everypair fmt::fmt)
target_compile_definitions(everypair_backend PRIVATE EVERYPAIR_VERSION="${PROJECT_VERSION}"
                           EVERYPAIR_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
set_target_properties(everypair_backend PROPERTIES UNITY_BUILD OFF)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
everypair_plain_layer(everypair_front ${sources})
target_compile_options(everypair_front PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_definitions(everypair_front PUBLIC EVERYPAIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(everypair_front PUBLIC everypair_io everypair_api INTERFACE $<LINK_ONLY:everypair_backend>)
