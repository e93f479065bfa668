// Lowering an FP32 graph to FP16: choosing the nodes, marking them, and turning the marks into ONNX casts.
//
// Nodes are known by the name of their first output, which is unique, and the same at every batch size.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace assay {

inline constexpr const char* kAfterTheLastLayers = "coming after the last layers";

struct HalfChoice {
  std::set<std::string> half;
  std::map<std::string, std::vector<std::string>>
      kept;  // The names of the nodes that stay in FP32, by reason.
};

// `peaks` has the largest magnitude that each tensor of the fixed graph reached on the samples.
HalfChoice ChooseHalfNodes(const Graph& fixed, const std::map<std::string, double>& peaks);

// Sets Node::half. A back end that cannot compute in FP16 ignores it.
void MarkHalf(Graph& graph, const std::set<std::string>& half);

enum class Halving : uint8_t {
  kReal,       // Marked nodes get FP16 operands and results.
  kSimulated,  // Marked nodes compute in FP32, on operands and results rounded to FP16.
};

// Adds the casts that the marks call for. The graph's inputs and outputs keep their types. `typed` is the
// same graph after FixShapes.
Graph InsertCasts(Graph graph, const Graph& typed, Halving halving);

}  // namespace assay
