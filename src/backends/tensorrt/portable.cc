#include "backends/tensorrt/portable.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/layout.h"
#include "graph/onnx.h"
#include "passes/half_precision.h"

namespace assay::tensorrt {
namespace {

bool Varies(const InputRange& input, size_t axis) {
  return axis < input.least.size() && input.least[axis] != input.greatest[axis];
}

Shape ShapeAtSize(const InputRange& input, const std::optional<Size>& size) {
  constexpr int64_t kMostChannels = 4;
  Shape shape = input.common;
  if (!size || shape.size() < 4) return shape;
  const size_t last = shape.size() - 1;
  const bool is_channels_last = !Varies(input, last) && shape[last] <= kMostChannels;
  const size_t width = is_channels_last ? last - 1 : last;
  const size_t height = width - 1;
  for (const auto& [axis, side] : {std::pair(height, size->height), std::pair(width, size->width)}) {
    if (!Varies(input, axis)) continue;
    if (side < input.least[axis] || side > input.greatest[axis]) {
      ThrowInvalid(
          "the recipe's size is {}x{}, but the plan's input '{}' takes only {} to {}: give a recipe with a "
          "size between those",
          size->height, size->width, input.name, ToString(input.least), ToString(input.greatest));
    }
    shape[axis] = side;
  }
  return shape;
}

// Returns the batch sizes that every input with a dynamic batch allows.
BatchProfile SharedBatch(std::span<const InputRange> inputs) {
  std::optional<BatchProfile> shared;
  for (const InputRange& input : inputs) {
    if (!Varies(input, 0)) continue;
    const BatchProfile own = {static_cast<int>(input.least[0]), static_cast<int>(input.common[0]),
                              static_cast<int>(input.greatest[0])};
    if (!shared) shared = own;
    shared->min = std::max({1, shared->min, own.min});
    shared->max = std::min(shared->max, own.max);
    if (shared->min > shared->max)
      ThrowUnsupported("no batch size suits both '{}' and the plan's other inputs", input.name);
    shared->opt = std::clamp(shared->opt, shared->min, shared->max);
  }
  return shared.value_or(BatchProfile{});
}

}  // namespace

std::vector<InputRange> RangesOf(const Graph& graph, const CompileOptions& options) {
  std::vector<InputRange> ranges;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Value& value = graph.values[graph.inputs[i]];
    ranges.push_back({value.name, value.type, options.Least().at(i), options.input_shapes.at(i),
                      options.Greatest().at(i)});
  }
  return ranges;
}

std::string OnnxForPlan(Graph graph, const CompileOptions& options) {
  const std::vector<InputRange> ranges = RangesOf(graph, options);
  if (std::ranges::any_of(graph.nodes, &Node::half))
    graph = InsertCasts(graph, options.Fixed(graph), Halving::kReal);
  for (size_t i = 0; i < ranges.size(); ++i)
    graph.values[graph.inputs[i]].shape = DynamicWhereDifferent(ranges[i].least, ranges[i].greatest);
  return WriteOnnx(graph);
}

ImportedProgram DescribePlan(std::span<const InputRange> inputs, const OutputsAt& outputs_at,
                             const std::optional<Size>& size) {
  ImportedProgram described = {.batch = SharedBatch(inputs)};
  std::vector<Shape> least;
  std::vector<Shape> greatest;
  for (const InputRange& input : inputs) {
    least.push_back(ShapeAtSize(input, size));
    greatest.push_back(least.back());
    if (Varies(input, 0)) {
      least.back()[0] = described.batch.min;
      greatest.back()[0] = described.batch.max;
    }
    described.inputs.push_back(
        {input.name, input.type, DynamicWhereDifferent(least.back(), greatest.back())});
  }
  described.outputs = outputs_at(least);
  const std::vector<TensorInfo> largest = outputs_at(greatest);
  for (size_t i = 0; i < largest.size(); ++i)
    described.outputs[i].shape = DynamicWhereDifferent(described.outputs[i].shape, largest[i].shape);
  return described;
}

void ThrowFromLog(ErrorKind kind, std::string_view what, const std::string& log) {
  std::string squeezed;  // TensorRT writes both "out of memory" and "OutOfMemory".
  for (const unsigned char letter : log) {
    if (letter != ' ') squeezed += static_cast<char>(std::tolower(letter));
  }
  // While building, it also logs the tactics that it skipped for want of memory, so only the end counts.
  constexpr size_t kEnd = 600;
  if (squeezed.find("outofmemory", squeezed.size() - std::min(squeezed.size(), kEnd)) != std::string::npos)
    ThrowUnavailable("the GPU has too little free memory: try a smaller batch. TensorRT says: {}", log);
  throw Error(kind, log.empty() ? std::string(what) : Format("{}. TensorRT says: {}", what, log));
}

}  // namespace assay::tensorrt
