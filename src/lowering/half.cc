#include "lowering/lowering.h"

#include <algorithm>

#include "base/difference.h"
#include "base/error.h"
#include "passes/half_precision.h"
#include "verify/graph_slices.h"
#include "verify/tracing.h"

namespace assay {

Lowering LowerToFp16(const BoundModel& model, const Samples& samples,
                     const std::vector<std::string>& keep_float, int threads) {
  if (std::ranges::any_of(model.fixed.nodes, Quantizes))
    ThrowUnsupported("the model is quantised already, so build it without --fp16");
  std::map<std::string, double> peaks;
  for (const Sample& sample : samples.items) {
    const auto note = [&](const std::string& name, const Tensor& tensor) {
      peaks[name] = std::max(peaks[name], PeakOf(tensor));
    };
    const Overruled overruled = AuditWindows(model.fixed);
    for (const auto& [name, tensor] : sample.inputs) note(name, tensor);
    WalkGraphSlices(model, sample.inputs, Granularity::kNodes, threads, overruled,
                    [&](const GraphSlice& slice) {
                      for (const ValueId id : slice.graph.outputs)
                        note(slice.graph.values[id].name, slice.values.at(id));
                      return true;
                    });
  }
  HalfChoice choice = ChooseHalfNodes(model.fixed, peaks);
  for (const std::string& output : NodesToKeep(model.graph, keep_float)) choice.half.erase(output);
  if (!keep_float.empty()) choice.kept["--keep-float"] = keep_float;
  return {{"fp16", std::move(choice.half), std::move(choice.kept)}};
}

// BF16 has FP32's range, and only the layers' operands are rounded to it. So nothing can overflow, and of
// FP16's reasons one is left.
Lowering LowerToBf16(const BoundModel& model, const std::vector<std::string>& keep_float) {
  const Graph& fixed = model.fixed;
  if (std::ranges::any_of(fixed.nodes, Quantizes))
    ThrowUnsupported("the model is quantised already, so build it without --precision bf16");
  if (HasFp16Layers(fixed)) ThrowUnsupported("the model is in FP16: export it in FP32, to lower it to BF16");
  const std::vector<std::string> decoding = DecodingLayers(fixed);
  std::set<std::string> kept = NodesToKeep(model.graph, keep_float);
  kept.merge(NodesToKeep(fixed, decoding));
  Precision precision = {"bf16"};
  if (!keep_float.empty()) precision.float_nodes["--keep-float"] = keep_float;
  if (!decoding.empty()) precision.float_nodes[kAfterTheLastLayers] = decoding;
  for (const Node& node : fixed.nodes) {
    if (!CanQuantize(fixed, node) || node.op == "ConvTranspose") continue;
    const bool is_depthwise = node.Int("group", 1) > 1 && fixed.ShapeOf(node.inputs[kWeightsOperand])[1] == 1;
    const std::string& name = fixed.values[node.Output()].name;
    if (!is_depthwise && !kept.contains(name)) precision.half_nodes.insert(name);
  }
  return {precision};
}

}  // namespace assay
