find_package(hwy REQUIRED GLOBAL)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

assay_layer(base LIBRARIES hwy::hwy PkgConfig::zip PkgConfig::xxhash Threads::Threads)
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS ASSAY_VERSION="${PROJECT_VERSION}")
