#include "engine/probe.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace assay {

NamedTensors Filled(NamedTensors inputs, const std::map<std::string, float>& fills) {
  for (auto& [name, tensor] : inputs) {
    if (!fills.contains(name)) continue;
    Tensor even = Tensor::Uninitialized(DataType::kFloat32, tensor.shape());
    std::ranges::fill(even.values<float>(), fills.at(name));
    tensor = even.As(tensor.type());
  }
  return inputs;
}

std::vector<float> ValuesAt(const Tensor& tensor, const std::vector<int64_t>& places) {
  const Tensor floats = tensor.As(DataType::kFloat32);
  std::vector<float> values;
  for (const int64_t place : places) {
    if (place < 0 || place >= floats.size())
      ThrowInvalid("its manifest is damaged: a probe lies outside its output; build the engine again");
    values.push_back(floats.values<float>()[place]);
  }
  return values;
}

double DistanceBetween(const std::vector<float>& a, const std::vector<float>& b) {
  double squares = 0;
  for (size_t i = 0; i < a.size(); ++i) squares += std::pow(double{a[i]} - b[i], 2);
  return std::sqrt(squares);
}

std::optional<std::string> JudgeProbe(const Probe& probe, const NamedTensors& outputs) {
  if (!outputs.contains(probe.output) || probe.right.size() != probe.places.size() ||
      (!probe.wrong.empty() && probe.wrong.size() != probe.places.size()))
    ThrowInvalid("its manifest is damaged: a probe does not fit '{}'; build the engine again", probe.output);
  const std::vector<float> actual = ValuesAt(outputs.at(probe.output), probe.places);
  if (!probe.wrong.empty() && !(DistanceBetween(actual, probe.right) <= DistanceBetween(actual, probe.wrong)))
    return Format("{}, '{}' is nearer to what the model gives if {}", probe.description, probe.output,
                  probe.mistake);
  for (size_t i = 0; probe.limit > 0 && i < actual.size(); ++i) {
    const double difference = std::abs(actual[i] - probe.right[i]);
    if (difference <= probe.limit) continue;
    return Format("{}, '{}' is off by {:.2g}, where {:.2g} is allowed", probe.description, probe.output,
                  difference, probe.limit);
  }
  return std::nullopt;
}

}  // namespace assay
