assay_layer(html LAYERS media graph)
