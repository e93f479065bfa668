// From a graph to a serialised plan.
#pragma once

#include <string>
#include <vector>

#include "backends/backend.h"

namespace assay::tensorrt {

// All that TensorRT's ONNX parser objects to.
std::vector<std::string> ParserErrors(const Graph& graph, const CompileOptions& options);

// Kernel timings are kept in the user's cache, apart for each `target`. Throws kUnsupported if TensorRT
// cannot build the graph.
std::string BuildPlan(const Graph& graph, const CompileOptions& options, const std::string& target);

}  // namespace assay::tensorrt
