assay_layer(preprocess LAYERS base kernels media LIBRARIES hwy::hwy)
# A fused multiply-add would round differently from the libraries whose results we match.
target_compile_options(assay_preprocess PRIVATE -ffp-contract=off)
# Their loops over pixels rely on the vectoriser.
set_source_files_properties(prepare.cc resize_rows.cc PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
