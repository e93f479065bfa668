assay_layer(verify LAYERS eval)
