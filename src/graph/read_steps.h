// The steps of reading an ONNX file. Before it makes a graph, it applies the limits on size, fetches the
// weights that lie beside the file, and lowers an opset that ONNX Runtime and TensorRT do not know yet. The
// `onnx` package stamps its newest opset on every model, though few use an operator that it changed.
#pragma once

#include <onnx/onnx_pb.h>
#include <filesystem>
#include <string_view>

#include "graph/onnx.h"
#include "graph/proto.h"

namespace assay {

// Throws above kMostNodes or kMostModelParts: a two-byte field can take hundreds of bytes once parsed.
void RequireFewEnoughParts(std::string_view serialised);

// Throws if expanding the functions would exceed kMostNodes or MostUnpackedBytes, and for functions that
// call each other too deeply, or in a circle.
void RequireModestExpansion(const onnx::ModelProto& model);

// Returns the external data files of the model at `path`, by name. Refuses a name outside the model's folder.
std::map<std::string, std::string> ReadExternalData(onnx::ModelProto& model,
                                                    const std::filesystem::path& path);

// Moves the data into the tensors that refer to it.
void InlineExternalData(onnx::ModelProto& model, const std::map<std::string, std::string>& files);

// As InlineExternalData, but frees the files' bytes as it goes.
void InlineAndFreeExternalData(onnx::ModelProto& model, std::map<std::string, std::string> files);

// As InlineExternalData, but the main graph's larger weights stay external, since they may exceed protobuf's
// 2 GB.
void InlineNestedData(onnx::ModelProto& model, const std::map<std::string, std::string>& files);

// The newest opset that can be read.
constexpr int kNewestReadableOpset = 29;

// Whether LowerOpset may change the serialised model. It does not parse the graph.
bool NeedsLowerOpset(std::string_view serialised);

// Above opset 24, declares the oldest opset that defines the model's operators in the same way. Throws for an
// operator that our ONNX library does not know in that form. A new element type is left for the schema's
// check to refuse.
void LowerOpset(onnx::ModelProto& model);

// Adds the values and the nodes, sorted, to an empty graph. It takes the weights out of `proto`.
void ReadGraph(onnx::GraphProto& proto, Graph& graph);

}  // namespace assay
