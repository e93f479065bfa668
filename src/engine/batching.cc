#include "engine/batching.h"

#include <algorithm>

#include "base/element_type.h"
#include "base/error.h"
#include "base/layout.h"
#include "base/text.h"

namespace assay {
namespace {

Tensor Converted(const Tensor& given, const TensorInfo& input) {
  if (given.type() == input.type) return given;
  Tensor converted = given.As(input.type);
  if (IsFloat(input.type)) return converted;
  const Tensor before = given.As(DataType::kFloat64);
  const Tensor after = converted.As(DataType::kFloat64);
  const auto [changed, into] = std::ranges::mismatch(before.values<double>(), after.values<double>());
  if (changed == before.values<double>().end()) return converted;
  ThrowInvalid(
      "input '{}' takes {}, which would turn the given {} value {:g} into {:g}: convert the values first",
      input.name, NameOf(input.type), NameOf(given.type()), *changed, *into);
}

void RequireShape(const Shape& given, const TensorInfo& input, const Signature& signature) {
  const bool is_batched = signature.input_batch_axes.contains(input.name);
  const int axis = is_batched ? signature.input_batch_axes.at(input.name) : 0;
  Shape needed = input.shape;
  if (is_batched && axis < std::ssize(given) && given[axis] > 0) needed[axis] = given[axis];
  if (given == needed) return;
  std::string hint = ": reshape it, or build the engine for that shape";
  if (is_batched && std::ranges::equal(given, std::span(needed).subspan(1)))
    hint = ": add a first axis for the batch";
  if (given.size() == 4 && std::ranges::is_permutation(given, needed))
    hint = ": its axes are in another order (NCHW or NHWC?)";
  ThrowInvalid("input '{}' has shape {}, but the engine takes {}{}", input.name, ToString(given),
               ToString(input.shape), hint);
}

// Along the first axis, the result shares the tensor's memory.
Tensor RowsAlong(const Tensor& tensor, int axis, int64_t first, int64_t count) {
  return axis == 0 ? tensor.Rows(first, count)
                   : Materialize(tensor, Layout::Dense(tensor.shape()).Sliced(axis, first, count));
}

Tensor SelectRows(const Tensor& tensor, int axis, std::span<const int64_t> rows) {
  if (std::ranges::adjacent_find(rows, [](int64_t a, int64_t b) { return b != a + 1; }) == rows.end())
    return RowsAlong(tensor, axis, rows[0], std::ssize(rows));
  std::vector<Tensor> parts;
  for (const int64_t row : rows) parts.push_back(RowsAlong(tensor, axis, row, 1));
  return Concatenate(parts, axis);
}

}  // namespace

void FindInputBatchAxes(Signature& signature) {
  for (const TensorInfo& input : signature.inputs) {
    if (!input.shape.empty() && input.shape[0] == kOpen) signature.input_batch_axes[input.name] = 0;
  }
}

void FindFixedBatch(Signature& signature) {
  if (signature.inputs.empty() || signature.inputs[0].shape.size() < 2) return;
  const int64_t rows = signature.inputs[0].shape[0];
  const auto agrees = [&](const TensorInfo& tensor) {
    return !tensor.shape.empty() && tensor.shape[0] == rows;
  };
  if (rows < 1 || rows > kLargestBatch || !std::ranges::all_of(signature.inputs, agrees)) return;
  if (rows > 1 && !std::ranges::all_of(signature.outputs, agrees)) return;
  signature.batch = {static_cast<int>(rows), static_cast<int>(rows), static_cast<int>(rows)};
  for (const TensorInfo& input : signature.inputs) signature.input_batch_axes[input.name] = 0;
}

NamedTensors BindInputs(const Signature& signature, const NamedTensors& given) {
  const std::vector<std::string> names = NamesOf(signature.inputs);
  for (const auto& [name, tensor] : given) {
    if (std::ranges::count(names, name) > 0) continue;
    ThrowInvalid("the engine has no input '{}'{}: it takes {}", name, Suggestion(name, names),
                 QuotedList(names));
  }
  NamedTensors bound;
  for (const TensorInfo& input : signature.inputs) {
    const auto found = given.find(input.name);
    if (found == given.end())
      ThrowInvalid("input '{}' is missing: give all of {}", input.name, QuotedList(names));
    RequireShape(found->second.shape(), input, signature);
    bound[input.name] = Converted(found->second, input);
  }
  const int64_t count = CountSamples(signature, bound);
  for (const auto& [name, axis] : signature.input_batch_axes) {
    if (bound.at(name).shape()[axis] == count) continue;
    ThrowInvalid("input '{}' has {}, but '{}' has {}: give every input as many", name,
                 Counted(bound.at(name).shape()[axis], "sample"), signature.input_batch_axes.begin()->first,
                 count);
  }
  return bound;
}

int64_t CountSamples(const Signature& signature, const NamedTensors& inputs) {
  if (signature.input_batch_axes.empty()) return 1;
  const auto& [name, axis] = *signature.input_batch_axes.begin();
  return inputs.at(name).shape()[axis];
}

NamedTensors SelectSamples(const Signature& signature, const NamedTensors& inputs,
                           std::span<const int64_t> rows) {
  NamedTensors selected = inputs;
  for (const auto& [name, axis] : signature.input_batch_axes)
    selected[name] = SelectRows(inputs.at(name), axis, rows);
  return selected;
}

std::vector<Shape> InputShapes(const Signature& signature, int64_t batch) {
  std::vector<Shape> shapes;
  for (const TensorInfo& input : signature.inputs) {
    shapes.push_back(input.shape);
    if (signature.input_batch_axes.contains(input.name))
      shapes.back()[signature.input_batch_axes.at(input.name)] = batch;
  }
  return shapes;
}

std::optional<int> BatchAxisOf(const Signature& signature, const std::string& output) {
  const int axis = signature.output_batch_axes.contains(output) ? signature.output_batch_axes.at(output) : 0;
  return axis < 0 || signature.input_batch_axes.empty() ? std::nullopt : std::optional(axis);
}

NamedTensors SelectOutputRows(const Signature& signature, NamedTensors outputs, int64_t batch, int64_t first,
                              int64_t count) {
  for (auto& [name, output] : outputs) {
    const std::optional<int> axis = BatchAxisOf(signature, name);
    if (!axis) continue;
    if (*axis >= std::ssize(output.shape()) || output.shape()[*axis] != batch) {
      ThrowInvalid(
          "for a batch of {}, output '{}' is {}, with no row for each sample: build the engine with --batch "
          "1",
          batch, name, ToString(output.shape()));
    }
    output = RowsAlong(output, *axis, first, count);
  }
  return outputs;
}

NamedTensors JoinOutputs(const Signature& signature, std::span<const NamedTensors> runs) {
  NamedTensors outputs = runs.front();
  for (auto& [name, output] : outputs) {
    std::vector<Tensor> parts;
    for (const NamedTensors& run : runs) parts.push_back(run.at(name));
    if (const std::optional<int> axis = BatchAxisOf(signature, name))
      output = WithContext(Format("output '{}'", name), [&] { return Concatenate(parts, *axis); });
  }
  return outputs;
}

Tensor Concatenate(std::span<const Tensor> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  Shape shape = parts[0].shape();
  shape[axis] = 0;
  for (const Tensor& part : parts) {
    Shape own = part.shape();
    if (own.size() == shape.size()) own[axis] = shape[axis];
    if (own != shape) {
      ThrowInvalid(
          "it is {} for some samples and {} for others, so they cannot be joined: run fewer at a time",
          ToString(parts[0].shape()), ToString(part.shape()));
    }
    shape[axis] += part.shape()[axis];
  }
  Tensor joined = Tensor::Uninitialized(parts[0].type(), shape);
  for (int64_t start = 0; const Tensor& part : parts) {
    CopyElements(part, Layout::Dense(part.shape()), joined,
                 Layout::Dense(shape).Sliced(axis, start, part.shape()[axis]));
    start += part.shape()[axis];
  }
  return joined;
}

}  // namespace assay
