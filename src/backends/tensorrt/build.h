// From a graph to a serialised plan.
#pragma once

#include <string>
#include <vector>

#include "backends/backend.h"

namespace assay::tensorrt {

// Returns the errors that TensorRT's ONNX parser reports for the graph.
std::vector<std::string> ParserErrors(const Graph& graph, const CompileOptions& options);

// Returns the serialised plan. Kernel timings are kept in the user's cache, separately for each `target`.
// Throws kUnsupported if TensorRT cannot build the graph.
std::string BuildPlan(const Graph& graph, const CompileOptions& options, const std::string& target);

}  // namespace assay::tensorrt
