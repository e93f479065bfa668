#include "engine/pipeline_spec.h"

#include <algorithm>

#include "backends/cpu/backend.h"
#include "base/text.h"
#include "engine/pipeline.h"
#include "passes/partition.h"

namespace assay {

std::string BackendOf(const std::vector<StageInfo>& stages) {
  return stages.size() == 1 ? stages[0].backend : kMixedBackend;
}

bool RunsOnHost(const std::vector<StageInfo>& stages) {
  return std::ranges::all_of(stages, [](const StageInfo& stage) {
    return stage.backend == "cpu" || stage.backend == "onnxruntime";
  });
}

void SimulateBf16(std::vector<StageInfo>& stages) {
  for (StageInfo& stage : stages) {
    if (stage.backend == "cpu") stage.backend = kBf16Simulator;
  }
}

std::vector<StageInfo> StagesOn(const std::string& backend, const Graph& graph, const Signature& signature) {
  StageInfo whole = {backend, NamesOf(signature.inputs), NamesOf(signature.outputs)};
  if (backend != kMixedBackend) return {whole};

  const Graph fixed = FixedAtBatch(graph, signature, signature.batch.opt);
  const std::vector<Part> parts = Partition(fixed, DeclinedByCpu(fixed));
  std::vector<StageInfo> stages;
  for (const Part& part : parts) {
    StageInfo& stage =
        stages.emplace_back(part.is_fallback ? "onnxruntime" : "cpu", NamesOf(fixed.Describe(part.inputs)),
                            NamesOf(fixed.Describe(part.outputs)));
    if (!part.is_fallback) continue;
    for (const Node* node : part.nodes) stage.nodes.push_back(node->Describe());
  }
  if (stages.size() > 1) return stages;
  whole.backend = stages.empty() ? "onnxruntime" : stages[0].backend;
  return {whole};
}

PipelineSpec SpecOfPart(const Graph& graph, const std::string& backend) {
  const Signature signature = {graph.Describe(graph.inputs), graph.Describe(graph.outputs)};
  return {signature, StagesOn(backend, graph, signature)};
}

}  // namespace assay
