assay_layer(verify LAYERS engine)
