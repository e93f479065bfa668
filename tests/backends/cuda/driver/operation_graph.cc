#include "backends/cuda/driver/operation_graph.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "backends/cuda/operand.h"

namespace assay::stand_in {
namespace {

using Json = nlohmann::json;
using Pair = std::array<int64_t, 2>;

// Dense, with the second axis fastest.
struct Array {
  explicit Array(const Json& tensor)
      : size(tensor.at("dim")), values(size[0] * size[1] * size[2] * size[3]) {}

  float* Pixel(int64_t n, int64_t y, int64_t x) {
    return &values[((((n * size[2]) + y) * size[3]) + x) * size[1]];
  }

  std::array<int64_t, 4> size;
  std::vector<float> values;
};

// Between the array and the tensor's own type and strides.
void Transfer(Array& array, const Json& tensor, void* address, bool stores) {
  const cuda::Operand memory = {address, tensor.at("dataType") == "CUDNN_DATA_HALF"};
  const std::array<int64_t, 4> strides = tensor.at("stride");
  const auto [batch, channels, height, width] = array.size;
  for (int64_t pixel = 0; pixel < batch * height * width; ++pixel) {
    const int64_t first = (pixel / width / height * strides[0]) + (pixel / width % height * strides[2]) +
                          (pixel % width * strides[3]);
    for (int64_t channel = 0; channel < channels; ++channel) {
      float& value = array.values[(pixel * channels) + channel];
      const int64_t offset = first + (channel * strides[1]);
      stores ? memory.Store(offset, value) : static_cast<void>(value = memory.Load(offset));
    }
  }
}

// Computes y from x, or with `backward` the gradient x from y.
void Convolve(const Json& node, Array& x, Array& w, Array& y, bool backward) {
  const Pair pad = node.contains("pad") ? node.at("pad") : node.at("pad_lower");
  const Pair stride = node.at("stride");
  const Pair dilation = node.at("dilation");
  const auto [filters, depth, rows, columns] = w.size;
  const int64_t filters_in_group = filters / (x.size[1] / depth);
  const auto [batch, channels, height, width] = y.size;
  for (int64_t pixel = 0; pixel < batch * height * width; ++pixel) {
    float* outputs = &y.values[pixel * channels];
    for (int64_t tap = 0; tap < rows * columns; ++tap) {
      const int64_t down = (pixel / width % height * stride[0]) + (tap / columns * dilation[0]) - pad[0];
      const int64_t across = (pixel % width * stride[1]) + (tap % columns * dilation[1]) - pad[1];
      if (down < 0 || down >= x.size[2] || across < 0 || across >= x.size[3]) continue;
      for (int64_t filter = 0; filter < filters; ++filter) {
        float* inputs = x.Pixel(pixel / width / height, down, across) + (filter / filters_in_group * depth);
        const float* weights = w.Pixel(filter, tap / columns, tap % columns);
        if (backward) {
          for (int64_t i = 0; i < depth; ++i) inputs[i] += outputs[filter] * weights[i];
        } else {
          outputs[filter] += std::transform_reduce(inputs, inputs + depth, weights, 0.0F);
        }
      }
    }
  }
}

std::function<float(float, float)> FunctionOf(const Json& node) {
  const auto sigmoid = [](float x) { return 1 / (1 + std::exp(-x)); };
  const std::map<std::string, std::function<float(float, float)>> functions = {
      {"CUDNN_POINTWISE_ADD", std::plus()},
      {"CUDNN_POINTWISE_SIGMOID_FWD", [=](float x, float) { return sigmoid(x); }},
      {"CUDNN_POINTWISE_TANH_FWD", [](float x, float) { return std::tanh(x); }},
      {"CUDNN_POINTWISE_GELU_FWD",
       [](float x, float) { return x * (1 + std::erf(x / std::sqrt(2.0F))) / 2; }},
      {"CUDNN_POINTWISE_SWISH_FWD",
       [=, beta = node.value("beta", 1.0F)](float x, float) { return x * sigmoid(beta * x); }},
      {"CUDNN_POINTWISE_RELU_FWD",
       [low = node.value("lowerClip", 0.0F), high = node.value("upperClip", INFINITY),
        slope = node.value("lowerClipSlope", 0.0F)](float x, float) {
         return x < low ? low + (slope * (x - low)) : std::min(x, high);
       }}};
  return functions.at(node.at("pointwiseMode"));
}

}  // namespace

bool AreAllBound(const Json& graph, const Addresses& addresses) {
  return std::ranges::all_of(graph.at("tensors"), [&](const Json& tensor) {
    const auto found = addresses.find(tensor.at("name"));
    if (found == addresses.end()) return tensor.at("isVirtual").get<bool>();
    return reinterpret_cast<uintptr_t>(found->second) % tensor.at("ptrAlignment").get<uintptr_t>() == 0;
  });
}

void Compute(const Json& graph, const Addresses& addresses) {
  std::map<std::string, Json> tensors;
  std::map<std::string, Array> arrays;
  for (const Json& tensor : graph.at("tensors")) tensors[tensor.at("name")] = tensor;
  const auto fresh = [&](const std::string& name) -> Array& {
    return arrays.try_emplace(name, tensors.at(name)).first->second;
  };
  const auto read = [&](const std::string& name) -> Array& {
    if (!arrays.contains(name)) Transfer(fresh(name), tensors.at(name), addresses.at(name), false);
    return arrays.at(name);
  };

  std::string result;
  for (const Json& node : graph.at("nodes")) {
    if (node.contains("pointwiseMode")) {
      const std::vector<float>& x = read(node.at("X")).values;
      const std::vector<float>& other = node.contains("B") ? read(node.at("B")).values : x;
      std::vector<float>& y = fresh(result = node.at("Y")).values;
      const auto function = FunctionOf(node);
      for (size_t i = 0; i < y.size(); ++i) y[i] = function(x[i], other[i % other.size()]);
    } else if (node.contains("dX")) {
      Convolve(node, fresh(result = node.at("dX")), read(node.at("W")), read(node.at("dY")), true);
    } else {
      Convolve(node, read(node.at("X")), read(node.at("W")), fresh(result = node.at("Y")), false);
    }
  }
  Transfer(arrays.at(result), tensors.at(result), addresses.at(result), true);
}

}  // namespace assay::stand_in
