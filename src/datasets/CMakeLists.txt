find_package(yaml-cpp REQUIRED GLOBAL)

assay_layer(datasets LAYERS media LIBRARIES nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
