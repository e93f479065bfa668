// Which back end runs which part of a graph.
#pragma once

#include "engine/manifest.h"
#include "graph/graph.h"

namespace assay {

// Our own kernels, with ONNX Runtime for just the nodes that they lack.
inline constexpr const char* kMixedBackend = "cpu+onnxruntime";

// The name that StagesOn would make these from.
std::string BackendOf(const std::vector<StageInfo>& stages);

bool RunsOnHost(const std::vector<StageInfo>& stages);

// One stage, or for kMixedBackend as many as it takes. The graph has been through ApplyInputShapes.
std::vector<StageInfo> StagesOn(const std::string& backend, const Graph& graph, const Manifest& manifest);

// For a graph of fixed inputs that is run whole, as one sample.
Manifest ManifestOfPart(const Graph& graph, const std::string& backend);

}  // namespace assay
