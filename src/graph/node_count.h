// Measuring a model before it is parsed, and before its functions are expanded.
#pragma once

#include <string_view>

#include "graph/proto.h"

namespace assay {

// Throws above kMostNodes or kMostModelParts: a two-byte field can take hundreds of bytes once parsed.
void RequireFewEnoughParts(std::string_view serialised);

// Throws if expanding the functions would exceed kMostNodes or MostUnpackedBytes, and for functions that
// call each other too deeply, or in a circle.
void RequireModestExpansion(const onnx::ModelProto& model);

}  // namespace assay
