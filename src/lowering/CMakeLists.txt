assay_layer(lowering WITH_SUBFOLDERS LAYERS verify)
