assay_layer(c_api LAYERS policy)
