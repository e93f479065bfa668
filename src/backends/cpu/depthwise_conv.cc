#include "backends/cpu/conv.h"
#include "base/arithmetic.h"
#include "kernels/depthwise.h"

namespace assay {

Routine MakeDepthwiseConv(const ConvLayer& layer, const Machine& machine) {
  const int64_t channels = layer.op.groups;
  const int64_t lanes = machine.unit.lanes;
  const int64_t taps = layer.op.window.Taps();
  const float* packed = layer.Packed("depthwise", RoundUp(channels, lanes) * (1 + taps), [&](Tensor& target) {
    const std::span<const float> weights = layer.op.weights.values<float>();
    for (int64_t channel = 0; channel < channels; ++channel) {
      float* lane = &target.values<float>()[(channel / lanes * lanes * (1 + taps)) + (channel % lanes)];
      lane[0] = layer.op.bias.values<float>()[channel];
      for (int64_t tap = 0; tap < taps; ++tap) lane[(1 + tap) * lanes] = weights[(channel * taps) + tap];
    }
  });

  const DepthwiseFilter filter = {layer.op.window, packed, layer.bounds};
  const auto run = [layer, filter](const Workspace& workspace) {
    const int64_t height = layer.output.shape()[2];
    workspace.team.ForEach(layer.output.shape()[0] * height, [&](int64_t task, int /*worker*/) {
      const int64_t sample = task / height;
      const auto y = static_cast<int>(task % height);
      const auto output = workspace.Image<float>(layer.output, sample);
      DepthwiseRow(workspace.Image<const float>(layer.input, sample), filter, y, output);
      layer.FinishPixels(workspace, sample, y, 0, output.width);
    });
  };
  return {.description = "depthwise", .run = run};
}

}  // namespace assay
