find_package(hwy REQUIRED GLOBAL)
include(${PROJECT_SOURCE_DIR}/cmake/highway.cmake)
target_compile_definitions(hwy::hwy INTERFACE ${ASSAY_HIGHWAY_TARGETS})

assay_layer(base LIBRARIES hwy::hwy libzip::zip xxHash::xxhash Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS ASSAY_VERSION="${PROJECT_VERSION}")
set_source_files_properties(half.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # It includes itself.
