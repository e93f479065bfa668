assay_layer(eval LAYERS engine LIBRARIES nlohmann_json::nlohmann_json)
