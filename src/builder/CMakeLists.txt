assay_layer(builder LAYERS npu)
