// The requests of the Open Inference Protocol, with Triton's binary tensors.
#pragma once

#include <optional>
#include <vector>

#include "assay/engine.h"
#include "server/message.h"

namespace assay::server {

// The one output of a request that sends pictures: for each, the JSON of its result.
inline constexpr const char* kResultOutput = "result";

struct WantedOutput {
  std::string name;
  bool is_binary = false;
};

struct InferRequest {
  std::optional<std::string> id;
  NamedTensors inputs;
  std::vector<std::string> pictures;            // Or the files of a BYTES input.
  std::map<std::string, std::string> settings;  // For pictures, from its parameters.
  std::vector<WantedOutput> outputs;
};

// Throws, naming the input, on all that does not add up, and on an output that the engine has not.
InferRequest ParseInferRequest(const Request& request, const EngineInfo& engine);

// "FP32"
std::string_view DatatypeOf(DataType type);

}  // namespace assay::server
