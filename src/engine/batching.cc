#include "engine/batching.h"

#include <algorithm>

#include "base/element_type.h"
#include "base/error.h"
#include "base/layout.h"
#include "base/text.h"
#include "engine/pipeline.h"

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

void RequireShape(const Shape& given, const TensorInfo& input, bool is_batched) {
  Shape needed = input.shape;
  if (is_batched && !given.empty() && given[0] > 0) needed[0] = given[0];
  if (given == needed) return;
  std::string hint = ": reshape it, or build the engine for that shape";
  if (is_batched && std::ranges::equal(given, std::span(needed).subspan(1)))
    hint = ": add a first axis for the batch";
  if (given.size() == 4 && std::ranges::is_permutation(given, needed))
    hint = ": its axes are in another order (NCHW or NHWC?)";
  ThrowInvalid("input '{}' has shape {}, but the engine takes {}{}", input.name, ToString(given),
               ToString(input.shape), hint);
}

Tensor SelectRows(const Tensor& tensor, std::span<const int64_t> rows) {
  if (std::ranges::adjacent_find(rows, [](int64_t a, int64_t b) { return b != a + 1; }) == rows.end()) {
    return tensor.Rows(rows[0], std::ssize(rows));
  }
  Shape shape = tensor.shape();
  shape[0] = std::ssize(rows);
  Tensor result = Tensor::Uninitialized(tensor.type(), shape);
  auto place = result.bytes().begin();
  for (const int64_t row : rows) {
    const Tensor one = tensor.Rows(row, 1);
    place = std::ranges::copy(one.bytes(), place).out;
  }
  return result;
}

}  // namespace

NamedTensors BindInputs(const Manifest& manifest, const NamedTensors& given) {
  const std::vector<std::string> names = NamesOf(manifest.info.inputs);
  for (const auto& [name, tensor] : given) {
    if (std::ranges::count(names, name) > 0) continue;
    ThrowInvalid("the engine has no input '{}'{}: it takes {}", name, Suggestion(name, names),
                 QuotedList(names));
  }
  NamedTensors bound;
  for (const TensorInfo& input : manifest.info.inputs) {
    const auto found = given.find(input.name);
    if (found == given.end())
      ThrowInvalid("input '{}' is missing: give all of {}", input.name, QuotedList(names));
    RequireShape(found->second.shape(), input, manifest.batched.contains(input.name));
    bound[input.name] = Converted(found->second, input);
  }
  const int64_t count = CountSamples(manifest, bound);
  for (const std::string& name : manifest.batched) {
    if (bound.at(name).shape()[0] == count) continue;
    ThrowInvalid("input '{}' has {}, but '{}' has {}: give every input as many", name,
                 Counted(bound.at(name).shape()[0], "sample"), *manifest.batched.begin(), count);
  }
  return bound;
}

int64_t CountSamples(const Manifest& manifest, const NamedTensors& inputs) {
  return manifest.batched.empty() ? 1 : inputs.at(*manifest.batched.begin()).shape()[0];
}

NamedTensors SelectSamples(const Manifest& manifest, const NamedTensors& inputs,
                           std::span<const int64_t> rows) {
  NamedTensors selected = inputs;
  for (const std::string& name : manifest.batched) selected[name] = SelectRows(inputs.at(name), rows);
  return selected;
}

std::vector<Shape> InputShapes(const Manifest& manifest, int64_t batch) {
  std::vector<Shape> shapes;
  for (const TensorInfo& input : manifest.info.inputs) {
    shapes.push_back(input.shape);
    if (manifest.batched.contains(input.name)) shapes.back()[0] = batch;
  }
  return shapes;
}

std::optional<int> BatchAxisOf(const Manifest& manifest, const std::string& output) {
  const int axis = manifest.batch_axes.contains(output) ? manifest.batch_axes.at(output) : 0;
  return axis < 0 || manifest.batched.empty() ? std::nullopt : std::optional(axis);
}

NamedTensors SelectOutputRows(const Manifest& manifest, NamedTensors outputs, int64_t batch, int64_t first,
                              int64_t count) {
  for (auto& [name, output] : outputs) {
    const std::optional<int> axis = BatchAxisOf(manifest, name);
    if (!axis) continue;
    if (*axis >= std::ssize(output.shape()) || output.shape()[*axis] != batch) {
      ThrowInvalid(
          "for a batch of {}, output '{}' is {}, with no row for each sample: build the engine with --batch "
          "1",
          batch, name, ToString(output.shape()));
    }
    output = *axis == 0 ? output.Rows(first, count)
                        : Materialize(output, Layout::Dense(output.shape()).Sliced(*axis, first, count));
  }
  return outputs;
}

NamedTensors RunInBatches(const Manifest& manifest, const Pipeline& pipeline, const NamedTensors& inputs,
                          std::vector<StepTime>* steps) {
  const BatchProfile& profile = manifest.info.batch;
  const int64_t count = CountSamples(manifest, inputs);
  if (manifest.batched.empty() || (count >= profile.min && count <= profile.max))
    return pipeline.Run(inputs, steps);
  if (!manifest.may_split) {
    const std::string& input = *manifest.batched.begin();
    ThrowInvalid(
        "the rows of '{}' affect each other, so {} of them cannot be run {} at a time. If its first axis is "
        "no batch, build the "
        "engine with --shape {}={}x...",
        input, count, profile.max, input, count);
  }

  std::map<std::string, std::vector<Tensor>> parts;
  for (int64_t first = 0; first < count; first += profile.max) {
    const int64_t real = std::min<int64_t>(profile.max, count - first);
    std::vector<int64_t> rows(std::max<int64_t>(real, profile.min));
    for (int64_t i = 0; int64_t& row : rows) row = first + std::min(i++, real - 1);
    const NamedTensors outputs = pipeline.Run(SelectSamples(manifest, inputs, rows), steps);
    for (const auto& [name, part] : SelectOutputRows(manifest, outputs, std::ssize(rows), 0, real))
      parts[name].push_back(part);
  }
  NamedTensors outputs;
  for (const auto& [name, list] : parts) {
    const std::optional<int> axis = BatchAxisOf(manifest, name);
    outputs[name] = axis ? WithContext(Format("output '{}'", name), [&] { return Concatenate(list, *axis); })
                         : list.front();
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
