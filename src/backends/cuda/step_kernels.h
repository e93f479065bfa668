// Our own kernels for a plan's steps. Each is a struct of arguments, with a body that computes one index.
//
// They are simple on purpose: cuDNN and cuBLASLt run the expensive steps wherever they can.
#pragma once

#include "backends/cuda/functions.h"

namespace assay::cuda {

// Copies, conversions, activations, arithmetic, and any epilogue that cuDNN did not fuse.
struct MapKernel {
  static constexpr int kLanes = 1;

  Axes axes;
  Operand output;
  Operand input;
  Operand other;  // Read if the epilogue has a residual.
  Operand bias;   // Optional. It is added first.
  Epilogue epilogue;
  BinaryKind kind = BinaryKind::kAdd;

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    int64_t at[4] = {};
    axes.Locate(index, {&output, &input, &other, &bias}, at);
    float value = input.Load(at[1]);
    if (bias.data != nullptr) value += bias.Load(at[3]);
    output.Store(at[0],
                 Finish(epilogue, kind, value, epilogue.residual == Residual::kNone ? 0 : other.Load(at[2])));
  }
};

struct TernaryKernel {
  static constexpr int kLanes = 1;

  Axes axes;
  Operand output;
  Operand first;
  Operand second;
  Operand third;
  TernaryKind kind = TernaryKind::kMulAdd;
  Activation activation;

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    int64_t at[4] = {};
    axes.Locate(index, {&output, &first, &second, &third}, at);
    const float a = first.Load(at[1]);
    const float b = second.Load(at[2]);
    const float c = third.Load(at[3]);
    const float selected = a != 0 ? b : c;
    output.Store(at[0], Activate(activation, kind == TernaryKind::kMulAdd ? (a * b) + c : selected));
  }
};

// Any convolution, with a thread for each output element. It serves depthwise and other thin layers, and what
// cuDNN declines.
struct ConvKernel {
  static constexpr int kLanes = 1;

  PictureSize input_size;
  PictureSize output_size;
  Window window;
  int groups = 1;
  bool transposed = false;
  Epilogue epilogue;
  Operand output;
  Operand input;
  Operand residual;
  Operand weights;  // With ONNX's axes.
  Operand bias;     // Optional.

  // Returns the input position that a tap reads for an output position, or -1 if there is none.
  ASSAY_BOTH int Source(const WindowAxis& axis, int position, int tap, int length) const {
    int source = (position * axis.stride) + (tap * axis.dilation) - axis.pad_before;
    if (transposed) {
      const int spread = position + axis.pad_before - (tap * axis.dilation);
      source = spread % axis.stride == 0 ? spread / axis.stride : -1;
    }
    return source >= 0 && source < length ? source : -1;
  }

  // Calls `visit` with each product that the output element sums.
  template <typename Visit>
  ASSAY_BOTH void ForEachProduct(const Element& at, const Visit& visit) const {
    const int inputs = input_size.channels / groups;
    const int outputs = output_size.channels / groups;
    const int first = at.channel / outputs * inputs;
    for (int down = 0; down < window.y.size; ++down) {
      const int y = Source(window.y, at.y, down, input_size.height);
      for (int across = 0; y >= 0 && across < window.x.size; ++across) {
        const int x = Source(window.x, at.x, across, input_size.width);
        for (int i = 0; x >= 0 && i < inputs; ++i) {
          const int64_t weight = transposed ? weights.At(first + i, at.channel % outputs, down, across)
                                            : weights.At(at.channel, i, down, across);
          visit(input.Load(input.At(at.sample, first + i, y, x)) * weights.Load(weight));
        }
      }
    }
  }

  ASSAY_BOTH float BiasAt(const Element& at) const {
    return bias.data == nullptr ? 0 : bias.Load(at.channel);
  }

  ASSAY_BOTH float ResidualAt(const Element& at) const {
    return epilogue.residual == Residual::kNone
               ? 0
               : residual.Load(residual.At(at.sample, at.channel, at.y, at.x));
  }

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    const Element at = output_size.ElementAt(index);
    float sum = BiasAt(at);
    ForEachProduct(at, [&](float product) { sum += product; });
    output.Store(output.At(at.sample, at.channel, at.y, at.x),
                 Finish(epilogue, BinaryKind::kAdd, sum, ResidualAt(at)));
  }
};

// The fallback for matmuls that cuBLASLt declines. The operands are broadcast along the result's axes.
struct MatmulKernel {
  static constexpr int kLanes = 1;

  Axes axes;
  Operand output;
  Operand left;
  Operand right;
  int depth = 0;
  int64_t left_step = 0;
  int64_t right_step = 0;

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    int64_t at[3] = {};
    axes.Locate(index, {&output, &left, &right}, at);
    float sum = 0;
    for (int k = 0; k < depth; ++k)
      sum += left.Load(at[1] + (k * left_step)) * right.Load(at[2] + (k * right_step));
    output.Store(at[0], sum);
  }
};

struct PoolKernel {
  static constexpr int kLanes = 1;

  PictureSize input_size;
  PictureSize output_size;
  PoolKind kind = PoolKind::kMax;
  Window window;
  Operand output;
  Operand input;

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    const Element at = output_size.ElementAt(index);
    float total = kind == PoolKind::kMax ? -kInfinity : 0;
    int counted = 0;
    for (int down = 0; down < window.y.size; ++down) {
      const int y = (at.y * window.y.stride) + (down * window.y.dilation) - window.y.pad_before;
      for (int across = 0; across < window.x.size; ++across) {
        const int x = (at.x * window.x.stride) + (across * window.x.dilation) - window.x.pad_before;
        const bool is_inside = y >= 0 && y < input_size.height && x >= 0 && x < input_size.width;
        const bool is_padded =
            y < input_size.height + window.y.pad_after && x < input_size.width + window.x.pad_after;
        counted += (kind == PoolKind::kAverageWithPadding ? is_padded : is_inside) ? 1 : 0;
        if (!is_inside) continue;
        total = Combine(kind == PoolKind::kMax ? BinaryKind::kMax : BinaryKind::kAdd, total,
                        input.Load(input.At(at.sample, at.channel, y, x)));
      }
    }
    if (kind != PoolKind::kMax && counted > 0) total /= static_cast<float>(counted);
    output.Store(output.At(at.sample, at.channel, at.y, at.x), total);
  }
};

struct ResizeKernel {
  static constexpr int kLanes = 1;

  PictureSize output_size;
  const ResizeTap* rows = nullptr;
  const ResizeTap* columns = nullptr;
  Operand output;
  Operand input;

  ASSAY_BOTH float Along(const Element& at, int y, const ResizeTap& column) const {
    const float low = input.Load(input.At(at.sample, at.channel, y, column.low));
    return column.high == column.low
               ? low
               : low + (column.weight * (input.Load(input.At(at.sample, at.channel, y, column.high)) - low));
  }

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    const Element at = output_size.ElementAt(index);
    const ResizeTap row = rows[at.y];
    float value = Along(at, row.low, columns[at.x]);
    if (row.high != row.low) value += row.weight * (Along(at, row.high, columns[at.x]) - value);
    output.Store(output.At(at.sample, at.channel, at.y, at.x), value);
  }
};

// Reductions, softmax and normalisation along a line. A warp takes each line.
struct LineKernel {
  static constexpr int kLanes = 32;
  enum Kind : uint8_t { kReduce, kSoftmax, kNormalize };

  Kind kind = kReduce;
  ReduceKind reduction = ReduceKind::kSum;
  LinePairs lines;
  float epsilon = 0;
  const float* scale = nullptr;
  const float* shift = nullptr;
  bool centres = true;

  template <typename Term>
  ASSAY_BOTH float Join(BinaryKind by, Lanes lanes, const Term& term) const {
    float total = by == BinaryKind::kAdd ? 0 : (by == BinaryKind::kMax ? -kInfinity : kInfinity);
    for (uint32_t i = lanes.lane; i < lines.length; i += lanes.count) total = Combine(by, total, term(i));
    return lanes.Across(total, [by](float a, float b) { return Combine(by, a, b); });
  }

  ASSAY_BOTH void operator()(uint32_t index, Lanes lanes) const {
    int64_t at[2] = {};
    lines.axes.Locate(index, {&lines.output, &lines.input}, at);
    const auto store = [&](uint32_t i, float result) {
      lines.output.Store(at[0] + (i * lines.output_step), result);
    };
    const auto value = [&](uint32_t i) { return lines.input.Load(at[1] + (i * lines.input_step)); };
    const auto count = static_cast<float>(lines.length);
    const auto variance_around = [&](float mean) {
      return Join(BinaryKind::kAdd, lanes,
                  [&](uint32_t i) { return (value(i) - mean) * (value(i) - mean); }) /
             count;
    };
    if (kind == kReduce) {
      const BinaryKind by = reduction == ReduceKind::kMax
                                ? BinaryKind::kMax
                                : (reduction == ReduceKind::kMin ? BinaryKind::kMin : BinaryKind::kAdd);
      float total = Join(by, lanes, value);
      if (reduction == ReduceKind::kVariance) total = variance_around(total / count);
      if (lanes.lane == 0) store(0, reduction == ReduceKind::kMean ? total / count : total);
    } else if (kind == kSoftmax) {
      const float peak = Join(BinaryKind::kMax, lanes, value);
      const float total = Join(BinaryKind::kAdd, lanes, [&](uint32_t i) { return expf(value(i) - peak); });
      for (uint32_t i = lanes.lane; i < lines.length; i += lanes.count)
        store(i, expf(value(i) - peak) / total);
    } else {
      const float mean = centres ? Join(BinaryKind::kAdd, lanes, value) / count : 0;
      const float factor = 1 / sqrtf(variance_around(mean) + epsilon);
      for (uint32_t i = lanes.lane; i < lines.length; i += lanes.count)
        store(i, ((value(i) - mean) * factor * scale[i]) + shift[i]);
    }
  }
};

}  // namespace assay::cuda
