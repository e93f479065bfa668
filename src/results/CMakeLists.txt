assay_layer(results LAYERS tasks)
