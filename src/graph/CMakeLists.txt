find_package(Protobuf CONFIG REQUIRED GLOBAL)
find_package(ONNX REQUIRED GLOBAL)

assay_layer(graph LAYERS base LIBRARIES ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf absl::strings)
