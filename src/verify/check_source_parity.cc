#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "verify/checks.h"
#include "verify/mistakes.h"
#include "verify/output_error.h"
#include "verify/results.h"

namespace assay {
namespace {

bool IsShifted(Trial& trial, const Answers& recorded, const OutputError& found) {
  const std::span<const NamedTensors> right = trial.reference.answers();
  const size_t count = right.size() - 1;
  const auto fits = [&](size_t ours, size_t theirs) {
    return ErrorOf(trial.subject, found.output, std::span(recorded).subspan(theirs, count),
                   right.subspan(ours, count))
               .error < found.error / 10;
  };
  return count > 1 && (fits(0, 1) || fits(1, 0));
}

std::string Diagnose(Trial& trial, const Answers& recorded, const OutputError& found) {
  if (ErrorOf(trial.subject, found.output, recorded, trial.reference.answers()).error < found.error / 4) {
    return "The ONNX model is much closer to them, so the engine is at fault.";
  }
  if (const auto mistake = FindMistake(trial, found.sample, recorded[found.sample])) {
    return Format("The model gives those answers if {}.", *mistake);
  }
  if (IsShifted(trial, recorded, found))
    return "They are the model's answers for the neighbouring sample: the rows are off by one.";
  if (trial.reference.rounding() == Rounding::kEightBit) {
    return "The ONNX model differs as much, and it is quantised: was it calibrated on data like these "
           "samples?";
  }
  return "The ONNX model differs as much, and no usual mistake explains it: the export changed the model, or "
         "the answers come from other weights, other inputs or training mode.";
}

// A detector's coordinates are so large that any score at all is within the tolerance of the whole tensor.
std::optional<Finding> CompareResults(Trial& trial, const Answers& recorded, bool is_rounded) {
  const std::optional<Recipe>& recipe = trial.subject.recipe;
  if (!recipe || !DecodesResults(*recipe)) return std::nullopt;
  if (!std::ranges::all_of(recipe->outputs,
                           [&](const auto& output) { return recorded[0].contains(output.first); }))
    return std::nullopt;
  const auto [distance, sample] = WorstResultOf(*recipe, recorded, trial.answers());
  if (distance.value <= ResultTolerance(*recipe, is_rounded)) return std::nullopt;
  const double movement =
      WorstResultOf(*recipe, trial.reference.answers(), trial.disturbed_answers()).distance.value;
  if (distance.value <= std::min(4 * movement, kAnotherResult)) return std::nullopt;
  const std::string& name = trial.samples.items[sample].name;
  if (distance.value <= 1.5 * movement)
    return Skip("rounding alone changes the model's results, so the recorded ones prove nothing: on {}, {}",
                name, distance.what);
  return Fail("the results differ from the recorded ones on {}: {}", name, distance.what)
      .About(recipe->outputs.begin()->first);
}

}  // namespace

Findings CheckSourceParity(Trial& trial) {
  Answers recorded;
  for (const Sample& sample : trial.samples.items) recorded.push_back(sample.answers);
  if (recorded[0].empty()) return {Skip("the samples hold no answers from the source framework")};

  Findings findings;
  double worst = 0;
  bool is_rounded = trial.rounding() != Rounding::kFloat32;
  for (const auto& [name, answer] : recorded[0]) {
    const Shape& shape = trial.answers()[0].at(name).shape();
    if (answer.shape() != shape) {
      findings.push_back(Fail("'{}' has shape {}, but its recorded answers have {}", name, ToString(shape),
                              ToString(answer.shape()))
                             .About(name));
      continue;
    }
    OutputError found = ErrorOf(trial.subject, name, recorded, trial.answers());
    is_rounded = is_rounded || answer.type() == DataType::kFloat16;
    if (is_rounded) found.allowed = kAllowedWhenRounded;
    worst = std::max(worst, found.error);
    if (found.IsWithin()) continue;
    const double movement =
        ErrorOf(trial.subject, name, trial.reference.answers(), trial.disturbed_answers()).error;
    if ((is_rounded || movement > found.allowed) && found.error <= std::min(4 * movement, kAnotherResult)) {
      findings.push_back(
          Warn("'{}' differs from the recorded answers by {:.2g}, but rounding alone moves it by {:.2g}",
               name, found.error, movement));
      continue;
    }
    findings.push_back(
        Fail("'{}' differs from the recorded answers by {:.2g} on {}, where {:.0e} is allowed.\n{}", name,
             found.error, trial.samples.items[found.sample].name, found.allowed,
             Diagnose(trial, recorded, found))
            .About(name));
  }
  if (std::ranges::count(findings, CheckStatus::kFail, &Finding::status) == 0) {
    if (const std::optional<Finding> finding = CompareResults(trial, recorded, is_rounded))
      findings.push_back(*finding);
  }
  findings.push_back(Pass("within {:.1e} of the recorded {}", worst, QuotedList(NamesOf(recorded[0]))));
  return findings;
}

}  // namespace assay
