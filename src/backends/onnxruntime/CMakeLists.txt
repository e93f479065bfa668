find_package(onnxruntime REQUIRED GLOBAL)

assay_layer(onnxruntime LAYERS graph LIBRARIES onnxruntime::onnxruntime)
