# AVX-512, AVX2, NEON and the compiler's baseline. Other targets would add compile time and no speed,
# and arrays of vectors do not compile for SVE.
set(ASSAY_HIGHWAY_TARGETS
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR))")
# Highway 1.3, which the aarch64 build takes, does not yet say how many vector registers there are.
if(hwy_VERSION VERSION_LESS 1.4 AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(APPEND ASSAY_HIGHWAY_TARGETS HWY_REGISTERS=32)
endif()
