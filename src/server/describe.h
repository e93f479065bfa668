// What the server says of a model: the protocol's metadata, and the configuration that Triton's clients read.
#pragma once

#include <nlohmann/json.hpp>

#include "assay/engine.h"

namespace assay::server {

nlohmann::ordered_json MetadataOf(const std::string& name, const EngineInfo& engine);

// `model_metadata` is that of the ONNX model in the engine.
nlohmann::ordered_json ConfigurationOf(const std::string& name, const EngineInfo& engine,
                                       const std::map<std::string, std::string>& model_metadata);

}  // namespace assay::server
