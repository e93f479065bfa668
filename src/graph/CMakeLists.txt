assay_layer(graph LAYERS base LIBRARIES ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf absl::strings)
# Under ThreadSanitizer, Protobuf's messages gain a field that they do not have in ONNX's library.
if(ASSAY_SANITIZE STREQUAL thread)
  target_compile_options(assay_graph PRIVATE -fno-sanitize=thread)
  set_target_properties(assay_graph PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()
