// All that decides how a graph is compiled: its shapes, its precision, and the back end of each stage.
#pragma once

#include <memory>
#include <set>

#include "backends/precompiled.h"
#include "engine/signature.h"
#include "graph/graph.h"
#include "passes/quantization.h"

namespace assay {

// What a lowering decided. The graph is rewritten from it at each load.
struct Precision {
  std::string name = "fp32";
  std::set<std::string> half_nodes;  // The nodes that compute in FP16, or for "bf16" in BF16.
  std::map<std::string, std::vector<std::string>>
      float_nodes;  // The nodes that were kept in FP32, by reason.
  Quantization quantization;
};

struct PipelineSpec {
  Signature signature;
  std::vector<StageInfo> stages;
  Precision precision;
  std::shared_ptr<const Precompiled> precompiled;  // The first stage, if an offline compiler built it.
  int64_t workspace = 0;
  std::string model_hash;
  // What back ends saved to compile faster next time, by a hash of all that it depends on.
  std::map<std::string, std::string> caches;
};

// Our own kernels, with ONNX Runtime for just the nodes that they lack.
inline constexpr const char* kMixedBackend = "cpu+onnxruntime";

// Returns the back end's name that StagesOn would make these stages from.
std::string BackendOf(const std::vector<StageInfo>& stages);

bool RunsOnHost(const std::vector<StageInfo>& stages);

// Moves the stages that are on `cpu` to the back end that computes in BF16 on any processor.
void SimulateBf16(std::vector<StageInfo>& stages);

// Returns one stage, or for kMixedBackend as many as it takes. The graph has been through ApplyInputShapes.
std::vector<StageInfo> StagesOn(const std::string& backend, const Graph& graph, const Signature& signature);

// Returns the spec for a graph whose inputs are all fixed, and which is run whole, as one sample.
PipelineSpec SpecOfPart(const Graph& graph, const std::string& backend);

}  // namespace assay
