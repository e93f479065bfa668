assay_layer(quantize LAYERS verify)
