assay_layer(verify WITH_SUBFOLDERS LAYERS policy html)
