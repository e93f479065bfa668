assay_layer(kernels LAYERS base LIBRARIES hwy::hwy)
# AVX-512, AVX2, NEON and the compiler's baseline. Other targets would add compile time and no speed,
# and arrays of vectors do not compile for SVE.
target_compile_definitions(assay_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR))")
