assay_layer(builder LAYERS quantize)
