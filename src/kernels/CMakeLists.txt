assay_layer(kernels LAYERS base LIBRARIES hwy::hwy)
# Each includes itself once for every instruction set.
set_target_properties(assay_kernels PROPERTIES UNITY_BUILD OFF)
