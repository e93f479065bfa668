assay_layer(kernels LAYERS base LIBRARIES hwy::hwy)
