assay_layer(passes LAYERS graph)
