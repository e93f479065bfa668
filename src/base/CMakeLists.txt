find_package(hwy REQUIRED GLOBAL)
# AVX-512, AVX2, NEON and the compiler's baseline. Other targets would add compile time and no speed,
# and arrays of vectors do not compile for SVE.
target_compile_definitions(hwy::hwy INTERFACE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR))")
pkg_check_modules(zip REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

assay_layer(base LIBRARIES hwy::hwy PkgConfig::zip PkgConfig::xxhash Threads::Threads)
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS ASSAY_VERSION="${PROJECT_VERSION}")
set_source_files_properties(half.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # It includes itself.
