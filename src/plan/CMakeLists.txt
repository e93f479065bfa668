assay_layer(plan LAYERS graph)
