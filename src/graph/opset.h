// Reading models with a very new opset. The `onnx` package stamps its newest opset on every model by default,
// though few use an operator that it changed, and ONNX Runtime and TensorRT lag behind it.
#pragma once

#include <string_view>

#include "graph/proto.h"

namespace assay {

// The newest opset that can be read.
constexpr int kNewestReadableOpset = 29;

// Whether LowerOpset may change the serialised model. It does not parse the graph.
bool NeedsLowerOpset(std::string_view serialised);

// Above opset 24, declares the oldest opset that defines the model's operators in the same way. Throws for an
// operator that our ONNX library does not know in that form. A new element type is left for the schema's
// check to refuse.
void LowerOpset(onnx::ModelProto& model);

}  // namespace assay
