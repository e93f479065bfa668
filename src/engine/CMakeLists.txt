assay_layer(engine LAYERS backends recipe)
