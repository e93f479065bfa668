assay_layer(datasets LAYERS media LIBRARIES nlohmann_json::nlohmann_json)
