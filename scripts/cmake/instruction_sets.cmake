# EVERYPAIR_ARCH=any: the code for CPU vectors is built as one module for each instruction set, and the rest for plain
# x86-64. src/core/instruction_set.cpp chooses at start-up.
#
# A module is one relocatable object with a single global symbol, so the linker cannot give one set's copy of an inline
# function to another. Unlike a shared library it is linked in, and so certainly uses its host's Kokkos and OpenMP, even
# in a Python process that holds others. It has its own copy of every inline variable.

if(NOT EVERYPAIR_DISPATCH)
  return()
endif()

# Skylake to Cooper Lake have AVX-512 without its popcount. Ice Lake, Zen 4 and later have that and VNNI.
set(everypair_sets baseline avx2 avx512 avx512_vpopcnt)
set(everypair_flags_baseline -march=x86-64)
set(everypair_flags_avx2 -march=x86-64-v3)
set(everypair_flags_avx512 -march=x86-64-v4)
set(everypair_flags_avx512_vpopcnt -march=x86-64-v4 -mavx512vpopcntdq -mavx512vnni)
foreach(set IN LISTS everypair_sets)
  add_library(everypair_${set} INTERFACE)
  # objcopy leaves GCC's unique symbols global.
  target_compile_options(everypair_${set} INTERFACE ${everypair_flags_${set}} $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
endforeach()

# Builds the sources of `model`, with its options, as a module for each set, and adds those to `host`. They are reached
# through `entry`, a function without arguments that `header` declares. Any further sets take the module of the one before.
function(everypair_add_modules host model header entry)
  set(templates ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/module)
  get_target_property(sources ${model} SOURCES)
  add_custom_target(${model}_sources DEPENDS ${sources})
  foreach(set IN LISTS everypair_sets)
    if(NOT set IN_LIST ARGN)
      set(module ${model}_${set})
      set(path ${CMAKE_CURRENT_BINARY_DIR}/${module})
      configure_file(${templates}/start.cpp.in ${path}.cpp @ONLY)
      add_library(${module} OBJECT ${sources} ${path}.cpp)
      add_dependencies(${module} ${model}_sources)
      foreach(property COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_LIBRARIES UNITY_BUILD)
        get_property(value TARGET ${model} PROPERTY ${property})
        set_property(TARGET ${module} PROPERTY ${property} ${value})
      endforeach()
      target_link_libraries(${module} PRIVATE everypair_${set})
      add_custom_command(OUTPUT ${path}.o
                         COMMAND ${CMAKE_LINKER} -r --force-group-allocation -T ${templates}/initializers.ld
                                 -o ${path}.open.o $<TARGET_OBJECTS:${module}>
                         COMMAND ${CMAKE_OBJCOPY} --keep-global-symbol=${module} ${path}.open.o ${path}.o
                         DEPENDS ${module} $<TARGET_OBJECTS:${module}> ${templates}/initializers.ld
                         COMMAND_EXPAND_LISTS VERBATIM)
      list(APPEND objects ${path}.o)
      string(APPEND declarations "extern \"C\" Entry ${module}();\n")
    endif()
    string(APPEND modules "${module}, ")
  endforeach()

  set(choice ${CMAKE_CURRENT_BINARY_DIR}/${model}_choice.cpp)
  configure_file(${templates}/choice.cpp.in ${choice} @ONLY)
  add_custom_target(${model}_modules DEPENDS ${objects})
  add_dependencies(${host} ${model}_modules)
  set_source_files_properties(${objects} TARGET_DIRECTORY ${host} PROPERTIES GENERATED ON)
  if(host STREQUAL model)
    set_property(TARGET ${host} PROPERTY SOURCES)
  else()
    set_property(TARGET ${model} PROPERTY EXCLUDE_FROM_ALL ON)
  endif()
  target_sources(${host} PRIVATE ${choice} ${objects})
endfunction()
