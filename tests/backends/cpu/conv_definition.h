// Random convolutions and pools, and what they give by the textbook.
#pragma once

#include <algorithm>

#include "backends/cpu/step_trial.h"

namespace assay {

struct Geometry {
  Shape input;
  Shape output;
  Window window;
  bool transposed = false;
};

inline WindowAxis RandomAxis(Random& random) {
  return {.size = random.Pick({1, 1, 2, 3, 3, 4, 5, 7}),
          .stride = random.Pick({1, 1, 2, 2, 3}),
          .dilation = random.Pick({1, 1, 1, 2, 3}),
          .pad_before = random.Between(0, 3),
          .pad_after = random.Between(0, 3)};
}

inline WindowAxis ThreeWide(Random& random) {
  return {.size = 3, .pad_before = random.Between(0, 2), .pad_after = random.Between(0, 2)};
}

// The input grows until the output has a pixel.
inline Geometry Fit(Shape input, int64_t channels, const Window& window, bool transposed = false) {
  Shape output = {input[0], channels, 0, 0};
  for (const int axis : {2, 3}) {
    const WindowAxis& along = axis == 2 ? window.y : window.x;
    const int overhang = along.Extent() - along.pad_before - along.pad_after;
    if (transposed) {
      while (((input[axis] - 1) * along.stride) + overhang < 1) ++input[axis];
      output[axis] = ((input[axis] - 1) * along.stride) + overhang;
    } else {
      input[axis] = std::max<int64_t>(input[axis], overhang);
      output[axis] = ((input[axis] - overhang) / along.stride) + 1;
    }
  }
  return {input, output, window, transposed};
}

inline Shape RandomPicture(Random& random, int64_t channels, int longest) {
  return {random.Pick({1, 1, 2, 3}), channels, random.Between(1, longest), random.Between(1, longest)};
}

// Calls link(tap, input pixel, output pixel) for every pair of one sample's pixels that a tap joins.
template <typename Link>
void ForEachLink(const Geometry& geometry, const Link& link) {
  const Shape& swept = geometry.transposed ? geometry.input : geometry.output;
  const Shape& reached = geometry.transposed ? geometry.output : geometry.input;
  const auto& [down, across] = geometry.window;
  for (int pixel = 0; pixel < swept[2] * swept[3]; ++pixel) {
    for (int tap = 0; tap < down.size * across.size; ++tap) {
      const int64_t y =
          (pixel / swept[3] * down.stride) + (tap / across.size * down.dilation) - down.pad_before;
      const int64_t x =
          (pixel % swept[3] * across.stride) + (tap % across.size * across.dilation) - across.pad_before;
      if (y < 0 || y >= reached[2] || x < 0 || x >= reached[3]) continue;
      const int64_t other = (y * reached[3]) + x;
      link(tap, geometry.transposed ? pixel : other, geometry.transposed ? other : pixel);
    }
  }
}

// Without bias or epilogue.
inline std::vector<double> Convolve(const Geometry& geometry, const ConvOp& conv,
                                    const std::vector<double>& input) {
  const int64_t inputs = geometry.input[1] / conv.groups;
  const int64_t outputs = geometry.output[1] / conv.groups;
  const int64_t input_area = geometry.input[2] * geometry.input[3];
  const int64_t output_area = geometry.output[2] * geometry.output[3];
  const int64_t taps = conv.window.Taps();
  const float* weights = conv.weights.values<float>().data();
  std::vector<double> result(ElementCount(geometry.output));
  ForEachLink(geometry, [&](int tap, int64_t from, int64_t to) {
    for (int64_t plane = 0; plane < geometry.output[0] * geometry.output[1]; ++plane) {
      const int64_t group = plane / outputs % conv.groups;
      const int64_t o = plane % outputs;
      const double* pixel = &input[(plane / outputs * inputs * input_area) + from];
      double sum = 0;
      for (int64_t i = 0; i < inputs; ++i) {
        const int64_t filter =
            (group * inputs * outputs) + (conv.transposed ? (i * outputs) + o : (o * inputs) + i);
        sum += pixel[i * input_area] * weights[(filter * taps) + tap];
      }
      result[(plane * output_area) + to] += sum;
    }
  });
  return result;
}

// Activations with a jump or a pole would magnify the sum's rounding without limit.
inline Epilogue RandomEpilogue(Random& random) {
  const Activation any = EveryActivation()[random.Between(0, Activation::kExp)];
  return {random.Pick({Activation{}, kRelu, any, any}), static_cast<Residual>(random.Between(0, 2))};
}

// With the bias and the epilogue.
inline std::vector<double> LayerResult(const Geometry& geometry, const ConvOp& conv,
                                       const std::vector<double>& input, const std::vector<double>& addend) {
  std::vector<double> result = Convolve(geometry, conv, input);
  const auto& [activation, residual] = conv.epilogue;
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] +=
        conv.bias.values<float>()[i / (geometry.output[2] * geometry.output[3]) % geometry.output[1]];
    if (residual == Residual::kBeforeActivation) result[i] += addend[i];
    result[i] = Activate(activation, result[i]);
    if (residual == Residual::kAfterActivation) result[i] += addend[i];
  }
  return result;
}

}  // namespace assay
