#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "verify/checks.h"
#include "verify/mistakes.h"
#include "verify/output_error.h"

namespace assay {
namespace {

// The framework may well have computed in FP32.
constexpr double kAllowedWhenRounded = 2e-2;

std::string Diagnose(Trial& trial, const Answers& recorded, const OutputError& found) {
  if (ErrorOf(trial.subject, found.output, recorded, trial.reference.answers()).error < found.error / 4) {
    return "The ONNX model is much closer to them, so the engine is at fault.";
  }
  if (const auto mistake = FindMistake(trial, found.sample, recorded[found.sample])) {
    return Format("The model gives those answers if {}.", *mistake);
  }
  return "The ONNX model differs as much, and no usual mistake explains it: the export changed the model, or "
         "the answers "
         "come from other weights, other inputs or training mode.";
}

}  // namespace

Findings CheckSourceParity(Trial& trial) {
  Answers recorded;
  for (const Sample& sample : trial.samples.items) recorded.push_back(sample.answers);
  if (recorded[0].empty()) return {Skip("the samples hold no answers from the source framework")};

  Findings findings;
  double worst = 0;
  for (const auto& [name, answer] : recorded[0]) {
    const Shape& shape = trial.answers()[0].at(name).shape();
    if (answer.shape() != shape) {
      findings.push_back(Fail("'{}' has shape {}, but its recorded answers have {}", name, ToString(shape),
                              ToString(answer.shape()))
                             .About(name));
      continue;
    }
    OutputError found = ErrorOf(trial.subject, name, recorded, trial.answers());
    const bool is_rounded =
        trial.reference.rounding() != Rounding::kFloat32 || answer.type() == DataType::kFloat16;
    if (is_rounded) found.allowed = kAllowedWhenRounded;
    worst = std::max(worst, found.error);
    if (found.IsWithin()) continue;
    const double movement =
        ErrorOf(trial.subject, name, trial.reference.answers(), trial.reference.disturbed_answers()).error;
    if ((is_rounded || movement > found.allowed) && std::isfinite(movement) && found.error <= 4 * movement) {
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
  findings.push_back(Pass("within {:.1e} of the recorded {}", worst, QuotedList(NamesOf(recorded[0]))));
  return findings;
}

}  // namespace assay
