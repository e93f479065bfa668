// A first layer that reads its planes where they are, with no transposition before it.
#include <algorithm>

#include "backends/cpu/conv.h"
#include "kernels/panels.h"
#include "kernels/stem.h"

namespace assay {
namespace {

// Copies the input rows that output row `y` reads, with zero padding on both sides.
void GatherLines(const ConvLayer& layer, const Workspace& workspace, int64_t sample, int y,
                 MatrixView<float> lines) {
  const Window& window = layer.op.window;
  const auto& [shape, strides, offset] = layer.input.layout;
  const int64_t count = std::min(shape[3], lines.row_stride - window.x.pad_before);
  float* line = lines.data;
  for (int64_t channel = 0; channel < shape[1]; ++channel) {
    for (int tap = 0; tap < window.y.size; ++tap, line += lines.row_stride) {
      const int row = window.y.Start(y) + (tap * window.y.dilation);
      float* end = line;
      if (row >= 0 && row < shape[2]) {
        const float* source =
            workspace.Data(layer.input) + (sample * strides[0]) + (channel * strides[1]) + (row * strides[2]);
        // Rows are short and far apart, so the hardware is late to fetch those of the next output row.
        if (const int next = row + window.y.stride;
            tap + window.y.stride >= window.y.size && next < shape[2]) {
          for (int64_t x = 0; x < count; x += kLine)
            __builtin_prefetch(source + (window.y.stride * strides[2]) + x, 0, 2);
        }
        end = std::copy_n(source, count, std::fill_n(line, window.x.pad_before, 0.0F));
      }
      std::fill(end, line + lines.row_stride, 0.0F);
    }
  }
}

}  // namespace

bool CanRunAsStem(const Step& step) {
  constexpr int64_t kMostChannels = 4;
  const auto& conv = std::get<ConvOp>(step.operation);
  const WindowAxis& axis = conv.window.x;
  return !conv.transposed && conv.groups == 1 && axis.stride <= 2 && axis.dilation == 1 &&
         axis.pad_before >= 0 && axis.pad_before < axis.size && step.inputs[0].shape()[1] <= kMostChannels &&
         step.inputs[0].layout.strides[3] == 1 && step.output.shape()[3] >= kFewestStemPixels;
}

void FeedPlanesToStems(Plan& plan) {
  for (size_t i = 1; i < plan.steps.size(); ++i) {
    const Step& copy = plan.steps[i - 1];
    Step conv = plan.steps[i];
    if (!std::holds_alternative<CopyOp>(copy.operation) || !std::holds_alternative<ConvOp>(conv.operation) ||
        conv.inputs[0] != copy.output || copy.inputs[0].quant != copy.output.quant ||
        plan.buffers[copy.output.buffer].kind != Buffer::kArena) {
      continue;
    }
    int64_t uses = 0;
    for (const Step& step : plan.steps)
      uses += std::ranges::count(step.inputs, copy.output.buffer, &View::buffer) +
              (step.output.buffer == copy.output.buffer ? 1 : 0);
    conv.inputs[0] = copy.inputs[0];
    if (uses != 2 || !CanRunAsStem(conv)) continue;
    plan.steps[i] = std::move(conv);
    plan.steps.erase(plan.steps.begin() + static_cast<ptrdiff_t>(i) - 1);
  }
}

Routine MakeStemConv(const ConvLayer& layer, const Machine& machine) {
  const Window& window = layer.op.window;
  const Shape& shape = layer.output.shape();
  const Panels panels(static_cast<int>(shape[1]), machine.unit);
  const auto line_count = static_cast<int>(layer.input.shape()[1] * window.y.size);
  const int64_t depth = int64_t{line_count} * window.x.size;
  const int64_t line_length = RoundUp(((shape[3] - 1) * window.x.stride) + window.x.size, kLine);
  const float* packed = layer.PackedPanels(Layout::Dense(layer.op.weights.shape()), 0, panels);

  const auto run = [=](const Workspace& workspace) {
    workspace.team.ForEach(shape[0] * shape[2], [&](int64_t task, int worker) {
      const int64_t sample = task / shape[2];
      const auto y = static_cast<int>(task % shape[2]);
      float* lines = workspace.scratch + (worker * line_length * line_count);
      GatherLines(layer, workspace, sample, y, {lines, line_length});
      const auto output = workspace.Image<float>(layer.output, sample);
      for (int panel = 0; panel < panels.count(); ++panel) {
        ConvolveStem({.lines = {lines, line_length},
                      .line_count = line_count,
                      .taps = window.x.size,
                      .stride = window.x.stride,
                      .panel = packed + panels.Offset(panel, depth),
                      .bias = packed + (depth * panels.padded_columns()) + panels.First(panel),
                      .activation = layer.activation,
                      .extent = {output.width, panels.Columns(panel)},
                      .result = {output.At(y, 0) + panels.First(panel), output.pixel_stride}});
      }
      layer.FinishPixels(workspace, sample, y, 0, output.width);
    });
  };
  return {.description = "stem", .scratch_size = line_length * line_count * machine.threads, .run = run};
}

}  // namespace assay
