assay_layer(cpu LAYERS kernels passes plan)
