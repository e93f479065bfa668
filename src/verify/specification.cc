#include "verify/specification.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"

namespace assay {
namespace {

using Ints = std::vector<int64_t>;

// Moves to the next index in row-major order. Returns false after the last.
bool Advance(Ints& index, const Shape& shape) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

// How a window moves over the spatial axes.
class Sliding {
 public:
  Sliding(const Node& node, const Shape& input, Shape kernel)
      : input_(input.begin() + 2, input.end()),
        kernel_(std::move(kernel)),
        strides_(node.Get("strides", Ints(input_.size(), 1))),
        dilations_(node.Get("dilations", Ints(input_.size(), 1))),
        pads_(node.Get("pads", Ints(2 * input_.size(), 0))) {
    const auto mode = node.Get<std::string>("auto_pad", "NOTSET");
    for (size_t axis = 0; axis < input_.size(); ++axis) {
      const int64_t length = input_[axis];
      const int64_t stride = strides_.at(axis);
      const int64_t extent = ((kernel_.at(axis) - 1) * dilations_.at(axis)) + 1;
      int64_t& before = pads_.at(axis);
      int64_t& after = pads_.at(input_.size() + axis);
      if (mode.starts_with("SAME")) {
        const int64_t total =
            std::max<int64_t>(0, ((DivideUp(length, stride) - 1) * stride) + extent - length);
        before = mode == "SAME_UPPER" ? total / 2 : total - (total / 2);
        after = total - before;
      }
      const int64_t room = length + before + after - extent;
      const bool rounds_up = node.Int("ceil_mode", 0) != 0 && !mode.starts_with("SAME");
      int64_t count = ((rounds_up ? room + stride - 1 : room) / stride) + 1;
      if (rounds_up && (count - 1) * stride >= length + before) --count;  // It would start in the padding.
      output_.push_back(std::max<int64_t>(count, 0));
    }
  }

  const Shape& output() const { return output_; }

  struct Tap {
    int64_t input = 0;   // Within one channel.
    int64_t kernel = 0;  // Within one channel's weights.
  };

  // Calls visit(position, the taps inside the input, the number of taps inside it or its padding).
  void ForEachWindow(const std::function<void(int64_t, std::span<const Tap>, int64_t)>& visit) const {
    Ints place(input_.size());
    for (int64_t position = 0; position < ElementCount(output_); ++position, Advance(place, output_)) {
      std::vector<Tap> taps;
      int64_t padded = 0;
      Ints offset(input_.size());
      for (int64_t tap = 0; tap < ElementCount(kernel_); ++tap, Advance(offset, kernel_)) {
        bool is_inside = true;
        bool is_in_padding = true;
        int64_t flat = 0;
        for (size_t axis = 0; axis < input_.size(); ++axis) {
          const int64_t at = (place[axis] * strides_[axis]) + (offset[axis] * dilations_[axis]) - pads_[axis];
          is_inside = is_inside && at >= 0 && at < input_[axis];
          is_in_padding = is_in_padding && at < input_[axis] + pads_[input_.size() + axis];
          flat = (flat * input_[axis]) + at;
        }
        if (is_inside) taps.push_back({flat, tap});
        if (is_in_padding) ++padded;
      }
      visit(position, taps, padded);
    }
  }

 private:
  Shape input_;
  Shape kernel_;
  Ints strides_;
  Ints dilations_;
  Ints pads_;
  Shape output_;
};

Tensor NewOutput(int64_t batch, int64_t channels, const Sliding& sliding) {
  Shape shape = sliding.output();
  shape.insert(shape.begin(), {batch, channels});
  return {DataType::kFloat64, shape};
}

int64_t PlaneSize(const Tensor& tensor) {
  return ElementCount({tensor.shape().begin() + 2, tensor.shape().end()});
}

Tensor Pool(const Node& node, const Tensor& input) {
  const Shape& shape = input.shape();
  const Sliding sliding(node, shape, node.Get("kernel_shape", Shape(shape.begin() + 2, shape.end())));
  Tensor output = NewOutput(shape[0], shape[1], sliding);
  const std::span<const double> x = input.values<double>();
  const int64_t input_plane = PlaneSize(input);
  const int64_t output_plane = PlaneSize(output);
  const bool is_max = node.op.ends_with("MaxPool");
  const bool counts_padding = node.Int("count_include_pad", 0) != 0;
  sliding.ForEachWindow([&](int64_t position, std::span<const Sliding::Tap> taps, int64_t padded) {
    for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
      double largest = -HUGE_VAL;
      double sum = 0;
      for (const Sliding::Tap& tap : taps) {
        const double value = x[(plane * input_plane) + tap.input];
        if (value > largest || std::isnan(value)) largest = value;
        sum += value;
      }
      output.values<double>()[(plane * output_plane) + position] =
          is_max ? largest : sum / static_cast<double>(counts_padding ? padded : std::ssize(taps));
    }
  });
  return output;
}

Tensor Convolve(const Node& node, const Tensor& input, const Tensor& weights, std::span<const double> bias) {
  const Shape& shape = input.shape();
  const int64_t filters = weights.shape()[0];
  const int64_t depth = weights.shape()[1];
  const int64_t filters_in_group = filters / node.Int("group", 1);
  const Sliding sliding(node, shape, {weights.shape().begin() + 2, weights.shape().end()});
  Tensor output = NewOutput(shape[0], filters, sliding);
  const int64_t input_plane = PlaneSize(input);
  const int64_t kernel_plane = PlaneSize(weights);
  const int64_t output_plane = PlaneSize(output);
  const std::span<const double> x = input.values<double>();
  const std::span<const double> w = weights.values<double>();
  sliding.ForEachWindow([&](int64_t position, std::span<const Sliding::Tap> taps, int64_t /*padded*/) {
    for (int64_t plane = 0; plane < shape[0] * filters; ++plane) {
      const int64_t filter = plane % filters;
      const int64_t first = (plane / filters * shape[1]) + (filter / filters_in_group * depth);
      double sum = bias.empty() ? 0 : bias[filter];
      for (int64_t channel = 0; channel < depth; ++channel) {
        for (const Sliding::Tap& tap : taps)
          sum += x[((first + channel) * input_plane) + tap.input] *
                 w[(((filter * depth) + channel) * kernel_plane) + tap.kernel];
      }
      output.values<double>()[(plane * output_plane) + position] = sum;
    }
  });
  return output;
}

Tensor Reduce(const Node& node, const Tensor& input, std::span<const double> listed) {
  const Shape& shape = input.shape();
  const Ints axes = node.Get("axes", Ints(listed.begin(), listed.end()));
  if (axes.empty() && node.Int("noop_with_empty_axes", 0) != 0) return input;
  Shape kept = shape;
  Shape squeezed;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool is_reduced =
        axes.empty() ||
        std::ranges::count(axes, axis) + std::ranges::count(axes, axis - std::ssize(shape)) > 0;
    is_reduced ? void(kept[axis] = 1) : squeezed.push_back(shape[axis]);
  }
  Tensor output(DataType::kFloat64, node.Int("keepdims", 1) != 0 ? kept : squeezed);
  const std::span<double> y = output.values<double>();
  const double share =
      node.op == "ReduceMean" ? static_cast<double>(output.size()) / static_cast<double>(input.size()) : 1;
  for (Ints index(shape.size()); const double value : input.values<double>()) {
    int64_t flat = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      flat = (flat * kept[axis]) + (index[axis] % kept[axis]);
    y[flat] += value * share;
    Advance(index, shape);
  }
  return output;
}

}  // namespace

bool HasPlainForm(const Node& node) {
  const bool is_pool = node.op == "AveragePool" || node.op == "MaxPool" || node.op == "GlobalAveragePool";
  return (is_pool || node.op == "Conv" || node.op == "ReduceMean" || node.op == "ReduceSum") &&
         node.Output(1) == kNoValue;
}

Tensor ComputePlainly(const Node& node, std::span<const Tensor> inputs) {
  Expect(HasPlainForm(node), "an operator that has a plain form");
  const auto operand = [&](size_t index) {
    return node.Input(index) == kNoValue ? Tensor(DataType::kFloat64, {0})
                                         : inputs[index].As(DataType::kFloat64);
  };
  const Tensor input = operand(0);
  const Tensor second = operand(1);
  const Tensor third = operand(2);
  if (node.op == "Conv") return Convolve(node, input, second, third.values<double>()).As(inputs[0].type());
  return (node.op.starts_with("Reduce") ? Reduce(node, input, second.values<double>()) : Pool(node, input))
      .As(inputs[0].type());
}

}  // namespace assay
