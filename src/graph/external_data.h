// Weights that a model keeps in files beside it.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "graph/onnx.h"

namespace assay {

// Returns the external data files of the model at `path`, by name. Refuses a name outside the model's folder.
std::map<std::string, std::string> ReadExternalData(onnx::ModelProto& model,
                                                    const std::filesystem::path& path);

// Moves the data into the tensors that refer to it.
void InlineExternalData(onnx::ModelProto& model, const std::map<std::string, std::string>& files);

// As InlineExternalData, but the main graph's weights stay external, since they may exceed protobuf's 2 GB.
void InlineNestedData(onnx::ModelProto& model, const std::map<std::string, std::string>& files);

}  // namespace assay
