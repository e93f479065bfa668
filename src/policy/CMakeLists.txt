assay_layer(policy LAYERS engine)
