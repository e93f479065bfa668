assay_layer(builder LAYERS verify)
