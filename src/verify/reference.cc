#include "verify/reference.h"

#include <algorithm>
#include <random>

#include "base/element_type.h"
#include "verify/difference.h"

namespace assay {
namespace {

Rounding RoundingOf(const Graph& graph) {
  if (std::ranges::any_of(graph.nodes, Quantizes)) return Rounding::kEightBit;
  const auto makes_half = [&](const Node& node) {
    return node.outputs[0] != kNoValue && graph.values[node.outputs[0]].type == DataType::kFloat16;
  };
  return std::ranges::any_of(graph.nodes, makes_half) ? Rounding::kFloat16 : Rounding::kFloat32;
}

Tensor Disturbed(const Tensor& input, Rounding rounding, std::mt19937& random) {
  // An 8-bit graph needs enough noise to move some inputs by a step, as another summation moves some sums.
  const double share = rounding == Rounding::kFloat32 ? 1e-6 : rounding == Rounding::kFloat16 ? 5e-4 : 1e-4;
  if (!IsFloat(input.type())) return input;
  std::normal_distribution<double> noise(0, 1);
  const double size = share * PeakOf(input);
  Tensor result = input.As(DataType::kFloat64).Clone();
  for (double& value : result.values<double>()) value += size * noise(random);
  return result.As(input.type());
}

}  // namespace

bool Quantizes(const Node& node) {
  return node.op.ends_with("QuantizeLinear") || node.op.find("QLinear") != std::string::npos;
}

Reference::Reference(const Subject& subject, const Samples& samples, int threads)
    : samples_(samples),
      rounding_(RoundingOf(subject.fixed)),
      runtime_(subject.files, {.threads = threads}) {}

const Answers& Reference::answers() {
  if (answers_) return *answers_;
  Answers all;
  for (const Sample& sample : samples_.items) all.push_back(Run(sample.inputs));
  return answers_.emplace(std::move(all));
}

const Answers& Reference::disturbed_answers() {
  if (disturbed_) return *disturbed_;
  std::mt19937 random(samples_.items.size());
  Answers all;
  for (const Sample& sample : samples_.items) {
    NamedTensors inputs = sample.inputs;
    for (auto& [name, tensor] : inputs) tensor = Disturbed(tensor, rounding_, random);
    all.push_back(Run(inputs));
  }
  return disturbed_.emplace(std::move(all));
}

}  // namespace assay
