assay_layer(engine LAYERS backends tasks LIBRARIES nlohmann_json::nlohmann_json)
