// Weights that a model keeps in files beside it.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "graph/onnx.h"

namespace assay {

// Reads each file that the model at `path` names. A name that leads out of its folder is refused.
std::map<std::string, std::string> ReadExternalData(onnx::ModelProto& model,
                                                    const std::filesystem::path& path);

// Moves the data into the tensors that refer to it.
void InlineExternalData(onnx::ModelProto& model, const std::map<std::string, std::string>& files);

// The same, but the main graph's weights, which may outgrow a protobuf, go on naming keys of `files`.
void InlineNestedData(onnx::ModelProto& model, const std::map<std::string, std::string>& files);

}  // namespace assay
