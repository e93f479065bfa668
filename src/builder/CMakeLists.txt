assay_layer(builder LAYERS lowering eval)
