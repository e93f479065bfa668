// Reading and writing ONNX.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace assay {

// A model exactly as its exporter wrote it.
struct ModelFiles {
  std::string onnx;
  std::map<std::string, std::string> external;  // Weight files, by their normalised names.
};

struct Model {
  Graph graph;
  std::string producer;
  std::map<std::string, std::string> metadata;
};

// Reads the file, and its external data, which must lie within the model's folder. Throws, saying what
// the file is, if it is not ONNX.
ModelFiles ReadModelFiles(const std::filesystem::path& path);

// Inlines the model's functions, turns Constant nodes and defaulted inputs into constants, sorts the
// nodes, and checks each against its operator's schema. Only inputs, outputs and constants get shapes:
// those that an exporter records for other values are often stale.
Model ParseModel(const ModelFiles& files);
// As ParseModel, but frees the files' bytes as it reads them, so that the weights are never held twice.
Model ParseAndFreeModel(ModelFiles files);

// Returns the nodes of one branch of an If, which then write the If's outputs. The branch's own values are
// added to the graph, with the name of the If's output before theirs.
std::vector<Node> InlineBranch(Graph& graph, const Node& node, bool condition);

// Returns `files.onnx` rewritten for ONNX Runtime, or nullopt if no change is needed. The result has the
// opset that ParseModel uses. Only the main graph's weights stay external, under the keys of
// `files.external`: ONNX Runtime would look for any others in the current folder.
std::optional<std::string> RewriteForOnnxRuntime(const ModelFiles& files);

// Returns a serialised model with its weights inline. The graph must not have been through the fusing passes.
std::string WriteOnnx(const Graph& graph, bool with_output_shapes = false);

// Whether WriteOnnx made the file, as its producer's name says.
bool IsOurOnnx(const std::filesystem::path& path);

// Converts the graph with ONNX's version converter. Values keep their names, but not their ids.
Graph WithOpset(const Graph& graph, int opset);

// Adds the entries to a serialised model, and leaves the rest of it byte for byte.
void AppendMetadata(std::string& onnx, const std::map<std::string, std::string>& entries);

// For binary data in metadata, which must be text.
std::string ToBase64(std::string_view bytes);
std::string FromBase64(std::string_view text);

// One serialised TensorProto, as in ONNX's test data.
Tensor ParseTensor(std::string_view bytes);

}  // namespace assay
