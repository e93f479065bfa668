#include "engine/batching.h"

#include <algorithm>

#include "base/element_type.h"
#include "base/error.h"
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
  ThrowInvalid("input '{}' takes {}, which would turn the given {} value {:g} into {:g}", input.name,
               NameOf(input.type), NameOf(given.type()), *changed, *into);
}

void RequireShape(const Shape& given, const TensorInfo& input, bool is_batched) {
  Shape needed = input.shape;
  if (is_batched && !given.empty() && given[0] > 0) needed[0] = given[0];
  if (given == needed) return;
  std::string hint;
  if (is_batched && given.size() + 1 == needed.size()) hint = ": add a first axis for the batch";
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
      ThrowInvalid("input '{}' is missing: the engine takes {}", input.name, QuotedList(names));
    RequireShape(found->second.shape(), input, manifest.batched.contains(input.name));
    bound[input.name] = Converted(found->second, input);
  }
  const int64_t count = CountSamples(manifest, bound);
  for (const std::string& name : manifest.batched) {
    if (bound.at(name).shape()[0] == count) continue;
    ThrowInvalid("input '{}' has {}, but '{}' has {}", name, Counted(bound.at(name).shape()[0], "sample"),
                 *manifest.batched.begin(), count);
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

NamedTensors RunInBatches(const Manifest& manifest, const BatchProfile& profile, const NamedTensors& inputs,
                          const BatchFunction& run) {
  const int64_t count = CountSamples(manifest, inputs);
  if (manifest.batched.empty() || (count >= profile.min && count <= profile.max)) return run(inputs);

  std::vector<NamedTensors> parts;
  for (int64_t first = 0; first < count; first += profile.max) {
    const int64_t real = std::min<int64_t>(profile.max, count - first);
    std::vector<int64_t> rows(std::max<int64_t>(real, profile.min));
    for (int64_t i = 0; int64_t& row : rows) row = first + std::min(i++, real - 1);
    for (auto& [name, output] : parts.emplace_back(run(SelectSamples(manifest, inputs, rows)))) {
      if (output.shape().empty() || output.shape()[0] != std::ssize(rows)) {
        ThrowInvalid(
            "output '{}' is {} for a batch of {}, so it has no row for each sample: give {} to {} at a time, "
            "not {}",
            name, ToString(output.shape()), rows.size(), profile.min, Counted(profile.max, "sample"), count);
      }
      output = output.Rows(0, real);
    }
  }
  return JoinRows(parts);
}

NamedTensors JoinRows(std::span<const NamedTensors> parts) {
  NamedTensors joined = parts.front();
  if (parts.size() == 1) return joined;
  for (auto& [name, tensor] : joined) {
    Shape shape = tensor.shape();
    shape[0] = 0;
    for (const NamedTensors& part : parts) {
      const Shape& own = part.at(name).shape();
      if (!std::equal(own.begin() + 1, own.end(), shape.begin() + 1, shape.end())) {
        ThrowInvalid(
            "'{}' is {} for some samples and {} for others, so they cannot be joined: run fewer at a time",
            name, ToString(tensor.shape()), ToString(own));
      }
      shape[0] += own[0];
    }
    tensor = Tensor::Uninitialized(tensor.type(), shape);
    auto place = tensor.bytes().begin();
    for (const NamedTensors& part : parts) place = std::ranges::copy(part.at(name).bytes(), place).out;
  }
  return joined;
}

}  // namespace assay
