assay_layer(recipe LAYERS tasks)
