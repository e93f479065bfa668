add_subdirectory(cpu)
add_subdirectory(onnxruntime)

assay_layer(backends LAYERS cpu onnxruntime LIBRARIES ${CMAKE_DL_LIBS})
