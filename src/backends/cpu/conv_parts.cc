#include "backends/cpu/conv_parts.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"

namespace assay {
namespace {

ConvPart GroupOf(const ConvLayer& layer, int64_t group, int groups) {
  const int64_t inputs = layer.input.shape()[1] / layer.op.groups;
  const int64_t outputs = layer.output.shape()[1] / layer.op.groups;
  const auto channels = [&](const View& view, int64_t count) {
    return view.With(view.layout.Sliced(1, group * count, groups * count));
  };
  const Layout all = Layout::Dense(layer.op.weights.shape());
  return {.input = channels(layer.input, inputs),
          .output = channels(layer.output, outputs),
          .residual = channels(layer.residual, outputs),
          .window = layer.op.window,
          .weights = layer.op.transposed ? all.Sliced(0, group * inputs, inputs).Transposed({1, 0, 2, 3})
                                         : all.Sliced(0, group * outputs, outputs),
          .first_channel = group * outputs,
          .groups = groups};
}

// Tap t takes input i to output i * stride + t * dilation - pad_before. So later taps read earlier inputs.
ConvPart PhaseOf(ConvPart part, int axis, int phase) {
  WindowAxis& window = axis == 2 ? part.window.y : part.window.x;
  const auto reach = [&](int tap) { return phase + window.pad_before - (tap * window.dilation); };
  int last = window.size - 1;
  while (last >= 0 && reach(last) % window.stride != 0) --last;
  const int common = std::gcd(window.stride, window.dilation);
  const int tap_step = window.stride / common;
  const int taps = last < 0 ? 0 : (last / tap_step) + 1;

  part.weights = part.weights.Sliced(axis, std::max(last, 0), taps, -tap_step);
  for (View* view : {&part.output, &part.residual}) {
    view->layout =
        view->layout.Sliced(axis, phase, DivideUp(view->shape()[axis] - phase, window.stride), window.stride);
  }
  window = {.size = taps, .dilation = window.dilation / common, .pad_before = -reach(last) / window.stride};
  return part;
}

}  // namespace

std::vector<ConvPart> PartsOf(const ConvLayer& layer, int lanes) {
  std::vector<ConvPart> parts;
  const Shape& shape = layer.output.shape();
  const int at_once =
      layer.op.transposed ? 1 : std::max(1, lanes / static_cast<int>(shape[1] / layer.op.groups));
  for (int group = 0; group < layer.op.groups; group += at_once) {
    const ConvPart whole = GroupOf(layer, group, std::min(at_once, layer.op.groups - group));
    if (!layer.op.transposed) {
      parts.push_back(whole);
      continue;
    }
    for (int y = 0; y < std::min<int64_t>(whole.window.y.stride, shape[2]); ++y) {
      for (int x = 0; x < std::min<int64_t>(whole.window.x.stride, shape[3]); ++x) {
        parts.push_back(PhaseOf(PhaseOf(whole, 2, y), 3, x));
      }
    }
  }
  return parts;
}

}  // namespace assay
