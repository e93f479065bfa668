// Which back end runs which part of a graph.
#pragma once

#include "engine/pipeline_spec.h"
#include "graph/graph.h"

namespace assay {

// Our own kernels, with ONNX Runtime for just the nodes that they lack.
inline constexpr const char* kMixedBackend = "cpu+onnxruntime";

// Returns the back end's name that StagesOn would make these stages from.
std::string BackendOf(const std::vector<StageInfo>& stages);

bool RunsOnHost(const std::vector<StageInfo>& stages);

// Returns one stage, or for kMixedBackend as many as it takes. The graph has been through ApplyInputShapes.
std::vector<StageInfo> StagesOn(const std::string& backend, const Graph& graph, const Signature& signature);

// Returns the spec for a graph whose inputs are all fixed, and which is run whole, as one sample.
PipelineSpec SpecOfPart(const Graph& graph, const std::string& backend);

}  // namespace assay
