assay_layer(tracking LAYERS tasks)
