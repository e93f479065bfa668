assay_layer(onnxruntime LAYERS passes LIBRARIES onnxruntime::onnxruntime ${CMAKE_DL_LIBS})
