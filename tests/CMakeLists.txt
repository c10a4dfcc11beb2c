# One Catch2 program for each folder here that mirrors a layer. The command line is tested by pytest, from cli/.

# Catch2's runner stays out of the GPU compiler's sight, unoptimised and unsanitized: it is slow to compile.
add_library(everypair_test_runner STATIC support/runner.cpp)
target_compile_options(everypair_test_runner PRIVATE -O0)
if(EVERYPAIR_SANITIZE)
  target_compile_options(everypair_test_runner PRIVATE -fno-sanitize=all)
endif()
target_include_directories(everypair_test_runner PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(everypair_test_runner PUBLIC Catch2::Catch2 everypair_sweep)
add_library(everypair_plain_main STATIC support/plain_main.cpp)
target_link_libraries(everypair_plain_main PUBLIC everypair_test_runner fmt::fmt)
add_library(everypair_kokkos_main STATIC support/kokkos_main.cpp)
target_link_libraries(everypair_kokkos_main PUBLIC everypair_test_runner everypair)

add_custom_target(everypair_tests)

# everypair_test(FOLDER [KOKKOS] [RANKS n...] [LINK targets...] [WITH sources...]) builds test_FOLDER. It runs without a
# launcher, and its cases tagged [mpi] run again on each number of ranks.
function(everypair_test folder)
  cmake_parse_arguments(arg KOKKOS "" "RANKS;LINK;WITH" ${ARGN})
  everypair_sources(sources ${folder})
  string(REPLACE / _ name test_${folder})
  add_executable(${name} ${sources} ${arg_WITH})
  add_dependencies(everypair_tests ${name})
  everypair_group_sources(${name})
  if(arg_KOKKOS)
    target_link_libraries(${name} PRIVATE everypair_kokkos_main ${arg_LINK})
  else()
    target_link_libraries(${name} PRIVATE everypair_plain_main ${arg_LINK})
    target_compile_options(${name} PRIVATE -O0)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  set(tests ${name})
  if(NOT EVERYPAIR_MPI)
    set(arg_RANKS)
  endif()
  foreach(ranks IN LISTS arg_RANKS)
    add_test(NAME ${name}_${ranks}_ranks
             COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${name}> [mpi])
    list(APPEND tests ${name}_${ranks}_ranks)
  endforeach()
  set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
      OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1 OMP_PROC_BIND=false OMP_WAIT_POLICY=passive
      EVERYPAIR_CACHE=${PROJECT_BINARY_DIR}/test-cache EVERYPAIR_TEST_DATA=${PROJECT_SOURCE_DIR}/../shared/data)
  set_tests_properties(${tests} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endfunction()

everypair_test(sweep RANKS 2 3 5)

everypair_test(exec LINK everypair)

if(EVERYPAIR_PROGRAM)
  everypair_test(io RANKS 3 LINK everypair_io everypair_compression HDF5::HDF5)
endif()

everypair_test(formula LINK everypair_formula)

everypair_test(kernels/math KOKKOS)

everypair_test(jobs/sum KOKKOS RANKS 2 3)
add_executable(pair_sum ../inputs/examples/pair_sum.cpp)
target_link_libraries(pair_sum PRIVATE everypair)
add_test(NAME pair_sum COMMAND pair_sum)
set_tests_properties(pair_sum PROPERTIES PASS_REGULAR_EXPRESSION "energy -343.453226")

everypair_test(jobs/bits KOKKOS RANKS 2 3 WITH support/search_driver.cpp)

everypair_test(jobs/points KOKKOS WITH support/search_driver.cpp)

everypair_test(jobs/rows KOKKOS RANKS 2 3)

add_executable(find_boxes ../inputs/examples/find_boxes.cpp)
target_link_libraries(find_boxes PRIVATE everypair)
add_test(NAME find_boxes COMMAND find_boxes)
set_tests_properties(find_boxes PROPERTIES TIMEOUT 600 ENVIRONMENT "OMP_PROC_BIND=false;OMP_WAIT_POLICY=passive")

everypair_test(api KOKKOS RANKS 2 LINK everypair::everypair)
add_executable(formula_sum ../inputs/examples/formula_sum.cpp)
target_link_libraries(formula_sum PRIVATE everypair::everypair)
add_test(NAME formula_sum COMMAND formula_sum)
set_tests_properties(formula_sum PROPERTIES PASS_REGULAR_EXPRESSION "energy -343.453226"
                     ENVIRONMENT EVERYPAIR_CACHE=${PROJECT_BINARY_DIR}/test-cache)

add_executable(library_calls EXCLUDE_FROM_ALL ../scripts/bench/library_calls.cpp)
target_link_libraries(library_calls PRIVATE everypair)
