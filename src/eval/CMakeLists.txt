assay_layer(eval LAYERS policy html)
