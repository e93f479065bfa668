// The requests and replies of the Open Inference Protocol, with Triton's binary tensors. A request's JSON is
// read without making an object of each number.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "assay/engine.h"
#include "assay/tensor.h"
#include "server/message.h"

namespace assay::server {

// An input's "data", flat or nested.
struct JsonData {
  std::vector<double> numbers;
  std::vector<std::string> strings;
  Shape nesting;         // The length of its lists at each depth.
  bool is_exact = true;  // False if a whole number was too large for a double.
};

struct InferJson {
  nlohmann::json document;  // Each "data" list is a binary value here, with its index as subtype.
  std::vector<JsonData> data;
};

// Throws on JSON that is malformed, ragged, too deep, or far too large apart from its data.
InferJson ParseInferJson(std::string_view text);

// The one output of a request that sends pictures: for each, the JSON of its result.
inline constexpr const char* kResultOutput = "result";

struct WantedOutput {
  std::string name;
  bool is_binary = false;
  int64_t classes = 0;  // Triton's `classification`: give so many of the best classes in place of the tensor.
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

Reply InferReply(const std::string& model, const InferRequest& request, const NamedTensors& outputs,
                 const EngineInfo& engine);
Reply InferReply(const std::string& model, const InferRequest& request,
                 const std::vector<std::string>& results);

// A flat JSON list. What is not finite is null.
std::string FormatElements(const Tensor& tensor);

}  // namespace assay::server
