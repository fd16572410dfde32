# What `cmake --install` puts under a prefix: the program, the library, its headers, and the files
# that find_package(headrace) reads.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS headrace_program)
install(TARGETS headrace EXPORT headrace INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/headrace TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/headrace)
install(EXPORT headrace NAMESPACE headrace:: FILE headrace-targets.cmake DESTINATION ${config_folder})
configure_file(cmake/headrace-config.cmake.in config/headrace-config.cmake @ONLY)
write_basic_package_version_file(config/headrace-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/config/ DESTINATION ${config_folder})
