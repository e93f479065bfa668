#include <algorithm>

#include "backends/cpu/conv.h"
#include "base/arithmetic.h"
#include "kernels/depthwise.h"

namespace assay {

Routine MakeDepthwiseConv(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine) {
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

  // A small picture's channels are shared out as the layer before shared them, so each is read where it is
  // cached.
  const int64_t height = layer.output.shape()[2];
  const bool is_small = layer.output.shape()[0] * height * layer.output.shape()[3] < channels;
  const bool by_channels = choice.share == Share::kWeights || (choice.share != Share::kPixels && is_small);
  const Panels panels(
      static_cast<int>(channels),
      {.lanes = machine.unit.lanes, .panel = by_channels ? machine.unit.panel : static_cast<int>(channels)});
  const int64_t rows_in_task =
      by_channels ? height : std::clamp<int64_t>(height / (int64_t{4} * machine.threads), 1, 4);
  const int64_t bands = DivideUp(height, rows_in_task);

  const auto run = [=](const Workspace& workspace) {
    const int64_t samples = layer.output.shape()[0];
    workspace.team.ForEach(panels.count() * samples * bands, [&](int64_t task, int /*worker*/) {
      const auto panel = static_cast<int>(task / bands / samples);
      const auto part = [&](auto image) {
        image.data += panels.First(panel);
        image.channels = panels.Columns(panel);
        return image;
      };
      const int64_t sample = task / bands % samples;
      const auto input = part(workspace.Image<const float>(layer.input, sample));
      const auto output = part(workspace.Image<float>(layer.output, sample));
      const auto residual = part(workspace.Image<const float>(layer.residual, sample));
      const DepthwiseFilter filter = {layer.op.window, packed + panels.Offset(panel, 1 + taps),
                                      layer.activation};
      const int64_t first = task % bands * rows_in_task;
      for (auto y = static_cast<int>(first); y < std::min(first + rows_in_task, height); ++y) {
        DepthwiseRow(input, filter, y, output);
        layer.Finish({output.width, output.channels}, {output.At(y, 0), output.pixel_stride},
                     {residual.At(y, 0), residual.pixel_stride});
      }
    });
  };
  return {.description = "depthwise", .run = run};
}

}  // namespace assay
