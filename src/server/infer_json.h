// The JSON of an inference request, read without making an object of each number.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "assay/tensor.h"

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

}  // namespace assay::server
