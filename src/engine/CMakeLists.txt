find_package(nlohmann_json REQUIRED GLOBAL)

assay_layer(engine LAYERS backends tasks LIBRARIES nlohmann_json::nlohmann_json)
