# AVX-512, AVX2, NEON and the compiler's baseline. Other targets would add compile time and no speed,
# and arrays of vectors do not compile for SVE.
set(ASSAY_HIGHWAY_TARGETS
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR))")
