# cmake --install, find_package(everypair) and CPack.

include(CMakePackageConfigHelpers)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/everypair)

install(TARGETS everypair_calls everypair_api everypair_formula everypair_builtins everypair everypair_flags
                everypair_sweep
        EXPORT everypair INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT everypair NAMESPACE everypair:: FILE everypairTargets.cmake DESTINATION ${config_dir})
configure_package_config_file(scripts/cmake/everypairConfig.cmake.in everypairConfig.cmake
                              INSTALL_DESTINATION ${config_dir})
# Each release keeps what earlier ones promised.
write_basic_package_version_file(everypairConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/everypairConfig.cmake ${PROJECT_BINARY_DIR}/everypairConfigVersion.cmake
        DESTINATION ${config_dir})

# The public header, and what it and typed formulas include.
install(FILES src/everypair.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/everypair)
install(FILES src/api/calls.hpp src/api/requests.hpp src/api/weighted_histogram.hpp
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/everypair/api)
install(DIRECTORY src/core src/exec src/mpi src/sweep src/jobs kernels DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/everypair
        FILES_MATCHING PATTERN *.hpp)

if(NOT EVERYPAIR_PROGRAM)
  return()
endif()

set_target_properties(everypair_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS everypair_program)
if(SKBUILD)
  install(TARGETS everypair_program DESTINATION everypair/bin COMPONENT python)
  install(PROGRAMS scripts/lib/command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME everypair COMPONENT python)
endif()
install(PROGRAMS scripts/plot DESTINATION ${CMAKE_INSTALL_BINDIR} RENAME everypair-plot)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs inputs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY scripts/slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/everypair USE_SOURCE_PERMISSIONS)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PACKAGE_CONTACT "the everypair developers")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, libsleef-dev, openmpi-bin")
include(CPack)
