#include "verify/reference.h"

#include <algorithm>
#include <random>
#include <utility>

#include "backends/onnxruntime/workarounds.h"
#include "base/arithmetic.h"
#include "base/difference.h"
#include "base/element_type.h"
#include "verify/graph_slices.h"
#include "verify/tracing.h"

namespace assay {
namespace {

Rounding RoundingOf(const Graph& graph) {
  if (std::ranges::any_of(graph.nodes, Quantizes)) return Rounding::kEightBit;
  const auto makes_half = [&](const Node& node) {
    return node.Output() != kNoValue && graph.values[node.Output()].type == DataType::kFloat16;
  };
  return std::ranges::any_of(graph.nodes, makes_half) ? Rounding::kFloat16 : Rounding::kFloat32;
}

// Pixels lie in the middle of their 8-bit steps, where small noise moves nothing. So a few move by a whole
// step, as a few sums do when they are taken in another order.
Tensor Nudged(const Tensor& input, std::mt19937& random) {
  constexpr int64_t kOneIn = 100;
  const double step = IsFloat(input.type()) ? PeakOf(input) / 128 : 1;
  Tensor result = input.As(DataType::kFloat64).Clone();
  for (int64_t i = 0; i < DivideUp(input.size(), kOneIn); ++i) {
    double& value = result.values<double>()[random() % input.size()];
    value -= std::copysign(step, value);
  }
  return result.As(input.type());
}

Tensor Disturbed(const Tensor& input, Rounding rounding, std::mt19937& random) {
  const bool is_8_bit = input.type() == DataType::kUint8 || input.type() == DataType::kInt8;
  if (!IsFloat(input.type()) && (!is_8_bit || rounding == Rounding::kFloat32)) return input;
  if (is_8_bit || rounding == Rounding::kEightBit) return Nudged(input, random);
  std::normal_distribution<double> noise(0, 1);
  const double size = (rounding == Rounding::kFloat32   ? 1e-6
                       : rounding == Rounding::kFloat16 ? 5e-4
                                                        : 4e-3) *
                      PeakOf(input);
  Tensor result = input.As(DataType::kFloat64).Clone();
  for (double& value : result.values<double>()) value += size * noise(random);
  return result.As(input.type());
}

void Observe(const Tensor& tensor, Observed& observed) {
  const Tensor floats = tensor.As(DataType::kFloat32);
  float least = observed.range.least;
  float greatest = observed.range.greatest;
  for (const float value : floats.values<float>()) {
    if (std::isfinite(value)) [[likely]] {
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
  }
  observed.range = {least, greatest};
}

}  // namespace

Answers RunEach(const Samples& samples, const std::function<NamedTensors(const NamedTensors&)>& run) {
  Answers all;
  for (const Sample& sample : samples.items) all.push_back(run(sample.inputs));
  return all;
}

bool IsBroken(const Tensor& tensor) {
  const Tensor floats = tensor.As(DataType::kFloat32);
  return std::ranges::any_of(floats.values<float>(), [](float value) { return !(value < kInfinity); });
}

Reference::Reference(const BoundModel& model, const Samples& samples, int threads)
    : model_(model),
      samples_(samples),
      threads_(threads),
      rounding_(RoundingOf(model.fixed)),
      overruled_(AuditWindows(model.fixed)) {}

void Reference::Reconsider(const NamedTensors& inputs) {
  if (std::exchange(has_reconsidered_, true)) return;
  Overruled more = AuditNodes(model_, inputs, overruled_, threads_);
  if (more.empty()) return;
  overruled_.merge(more);
  corrected_.reset();
  answers_.reset();
  disturbed_.clear();
}

NamedTensors Reference::Run(const NamedTensors& inputs) {
  if (!overruled_.empty() && !corrected_) corrected_.emplace(model_.graph, overruled_, threads_);
  if (corrected_) return corrected_->Run(inputs);
  const RuntimeOptions options = {.threads = threads_};
  if (!runtime_)
    runtime_ = CanSaturate(model_.graph) || MisleadsInference(model_.graph) ? Runtime(model_.graph, options)
                                                                            : Runtime(model_.files, options);
  return runtime_->Run(inputs);
}

const Answers& Reference::answers() {
  return answers_ ? *answers_ : answers_.emplace(RunEach(samples_, std::bind_front(&Reference::Run, this)));
}

const Answers& Reference::disturbed_answers(Rounding rounding) {
  if (disturbed_.contains(rounding)) return disturbed_[rounding];
  std::mt19937 random(samples_.items.size());
  return disturbed_[rounding] = RunEach(samples_, [&](NamedTensors inputs) {
           for (auto& [name, tensor] : inputs) tensor = Disturbed(tensor, rounding, random);
           return Run(inputs);
         });
}

const Answers& Reference::quantized_answers(const Quantization& quantization) {
  if (quantized_) return *quantized_;
  CorrectedRuntime runtime(InsertQuantization(model_.graph, quantization, WeightForm::kRounded), overruled_,
                           threads_);
  return quantized_.emplace(
      RunEach(samples_, [&](const NamedTensors& inputs) { return runtime.Run(inputs); }));
}

const std::vector<Observed>& Reference::activations() {
  if (activations_) return *activations_;
  std::vector<Observed> all;
  const Granularity granularity =
      rounding_ == Rounding::kEightBit ? Granularity::kNodes : Granularity::kLayers;
  WalkGraphSlices(model_, samples_.items[0].inputs, granularity, threads_, overruled_,
                  [&](const GraphSlice& slice) {
                    for (const ValueId id : slice.graph.outputs) {
                      if (!IsFloat(slice.values.at(id).type())) continue;
                      Observe(slice.values.at(id),
                              all.emplace_back(slice.graph.values[id].name, slice.layers.at(id)->Describe()));
                    }
                    return true;
                  });
  return activations_.emplace(std::move(all));
}

std::string Reference::DescribeFirstBroken(const NamedTensors& inputs) const {
  for (const auto& [name, tensor] : inputs) {
    if (IsBroken(tensor)) return Format("Its input '{}' is not finite to begin with.", name);
  }
  std::string description;
  WalkGraphSlices(model_, inputs, Granularity::kNodes, threads_, overruled_, [&](const GraphSlice& slice) {
    for (const Node& node : slice.graph.nodes) {
      const auto is_broken = [&](ValueId id) {
        return slice.values.contains(id) && IsBroken(slice.values.at(id));
      };
      if (std::ranges::none_of(node.outputs, is_broken)) continue;
      description = Format("It first appears at {}.", node.Describe());
      return false;
    }
    return true;
  });
  return description;
}

}  // namespace assay
