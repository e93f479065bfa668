assay_layer(onnxruntime LAYERS graph LIBRARIES onnxruntime::onnxruntime)
