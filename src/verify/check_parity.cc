#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "verify/checks.h"
#include "verify/difference.h"
#include "verify/layers.h"

namespace assay {
namespace {

std::optional<Finding> FindNan(Trial& trial) {
  for (size_t i = 0; i < trial.samples.items.size(); ++i) {
    const std::string& sample = trial.samples.items[i].name;
    for (const auto& [name, expected] : trial.reference.answers()[i]) {
      if (HasNan(expected)) return Fail("the model itself gives NaN in '{}' on {}", name, sample);
      const Tensor& actual = trial.answers()[i].at(name);
      if (expected.shape() != actual.shape()) {
        return Fail("'{}' has shape {} on {}, where the model's has {}", name, ToString(actual.shape()),
                    sample, ToString(expected.shape()));
      }
      if (std::isinf(LargestDifference(expected, actual))) {
        return Fail("the engine and the model differ by a NaN or an infinity in '{}' on {}", name, sample);
      }
    }
  }
  return std::nullopt;
}

std::string FirstWrongLayer(const Trial& trial, size_t sample) {
  const std::vector<LayerError> layers = CompareLayers(trial, trial.samples.items[sample].inputs);
  const auto wrong = std::ranges::find_if_not(layers, &LayerError::IsWithin);
  if (wrong == layers.end()) return "No layer is wrong by itself: rounding grows from layer to layer.";
  return Format("The first wrong layer is {}: '{}' is off by {:.2g}.", wrong->layer, wrong->tensor,
                wrong->error);
}

Finding EndToEnd(Trial& trial) {
  const Answers& expected = trial.reference.answers();
  OutputError worst = {.allowed = 1};
  std::optional<Finding> warning;
  for (const TensorInfo& output : trial.subject.manifest.info.outputs) {
    const OutputError found = ErrorOf(trial.subject, output.name, expected, trial.answers());
    if (found.Share() >= worst.Share()) worst = found;
    if (found.IsWithin()) continue;

    const double movement =
        ErrorOf(trial.subject, output.name, expected, trial.reference.disturbed_answers()).error;
    if (movement <= found.allowed || std::isinf(movement) || found.error > 4 * movement) {
      return Fail("'{}' differs from the model's by {:.2g} on {}, where {:.0e} is allowed. {}", output.name,
                  found.error, trial.samples.items[found.sample].name, found.allowed,
                  FirstWrongLayer(trial, found.sample));
    }
    warning = Warn(
        "'{}' differs from the model's by {:.2g}, above {:.0e}. But the model is ill-conditioned, as "
        "untrained "
        "ones are: input noise of 1e-6 moves it by {:.2g}",
        output.name, found.error, found.allowed, movement);
  }
  return warning.value_or(Pass("within {:.1e} of the model on {} ({:.0e} is allowed)", worst.error,
                               trial.samples.Describe(), worst.allowed));
}

// End to end, the order of summation alone moves such a model by more than many a real fault would.
Finding LayerByLayer(const Trial& trial) {
  constexpr size_t kMostSamples = 2;
  const size_t samples = std::min(kMostSamples, trial.samples.items.size());
  size_t count = 0;
  for (const Sample& sample : std::span(trial.samples.items).first(samples)) {
    const std::vector<LayerError> layers = CompareLayers(trial, sample.inputs);
    count = layers.size();
    const auto wrong = std::ranges::find_if_not(layers, &LayerError::IsWithin);
    if (wrong == layers.end()) continue;
    return Fail("{} is wrong on {}: '{}' is off by {:.2g}, where rounding allows {:.2g}", wrong->layer,
                sample.name, wrong->tensor, wrong->error, wrong->allowed);
  }
  return Pass(
      "each of {} is within {} rounding of the model's, on {}", Counted(static_cast<int64_t>(count), "layer"),
      trial.reference.rounding() == Rounding::kFloat16 ? "FP16" : "8-bit",
      Counted(static_cast<int64_t>(samples), trial.samples.generated ? "generated sample" : "sample"));
}

}  // namespace

Finding CheckParity(Trial& trial) {
  if (const std::optional<Finding> finding = FindNan(trial)) return *finding;
  return trial.reference.rounding() == Rounding::kFloat32 ? EndToEnd(trial) : LayerByLayer(trial);
}

}  // namespace assay
