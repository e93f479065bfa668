assay_layer(npu LAYERS quantize LIBRARIES nlohmann_json::nlohmann_json)
