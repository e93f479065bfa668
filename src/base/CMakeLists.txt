find_package(hwy REQUIRED GLOBAL)
include(${PROJECT_SOURCE_DIR}/cmake/highway.cmake)
target_compile_definitions(hwy::hwy INTERFACE ${ASSAY_HIGHWAY_TARGETS})
pkg_check_modules(zip REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

assay_layer(base LIBRARIES hwy::hwy PkgConfig::zip PkgConfig::xxhash Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS ASSAY_VERSION="${PROJECT_VERSION}")
set_source_files_properties(half.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # It includes itself.
