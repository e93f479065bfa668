# `cmake --install`: the program, the library with all that it loads, the headers, and find_package(assay).
include(CMakePackageConfigHelpers)

install(DIRECTORY include/assay DESTINATION include)
install(CODE "execute_process(COMMAND \"${Python_EXECUTABLE}\" -s \"${PROJECT_SOURCE_DIR}/tools/dist.py\"
  \"${PROJECT_BINARY_DIR}\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" --install COMMAND_ERROR_IS_FATAL ANY)")
write_basic_package_version_file(assayConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/assayConfig.cmake ${PROJECT_BINARY_DIR}/assayConfigVersion.cmake DESTINATION lib/cmake/assay)
