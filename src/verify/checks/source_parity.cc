#include <algorithm>

#include "base/text.h"
#include "verify/checks/checks.h"
#include "verify/diagnosis.h"
#include "verify/differences.h"

namespace assay {
namespace {

bool IsShifted(CheckContext& context, const Answers& recorded, const OutputError& found) {
  const std::span<const NamedTensors> right = context.reference.answers();
  const size_t count = right.size() - 1;
  const auto fits = [&](size_t ours, size_t theirs) {
    return ErrorOf(context.model, found.output, std::span(recorded).subspan(theirs, count),
                   right.subspan(ours, count))
               .error < found.error / 10;
  };
  return count > 1 && (fits(0, 1) || fits(1, 0));
}

// One side of the comparison, and what to say when it is wrong.
struct ComparedSide {
  const Answers& answers;
  Rounding rounding;
  std::string source;  // "the recorded answers"
  std::function<std::string(const Answers& recorded, const OutputError&)> diagnose;
};

std::string DiagnoseRecorded(CheckContext& context, const Answers& recorded, const OutputError& found) {
  if (ErrorOf(context.model, found.output, recorded, context.reference.answers()).error < found.error / 4) {
    return "The ONNX model is much closer to them, so the engine is at fault.";
  }
  if (const auto mistake = FindMistake(context, found.sample, recorded[found.sample])) {
    return Format("The model gives those answers if {}.", *mistake);
  }
  if (IsShifted(context, recorded, found))
    return "They are the model's answers for the neighbouring sample: the rows are off by one.";
  if (context.reference.rounding() == Rounding::kEightBit) {
    return "The ONNX model differs as much, and it is quantised: was it calibrated on data like these "
           "samples?";
  }
  return "The ONNX model differs as much, and no usual mistake explains it: the export changed the model, or "
         "the answers come from other weights, other inputs or training mode.";
}

// A detector's coordinates are so large that any score at all is within the tolerance of the whole tensor.
std::optional<Finding> CompareResults(CheckContext& context, const ComparedSide& side,
                                      const Answers& recorded, bool is_rounded) {
  const std::optional<Recipe>& recipe = context.model.recipe;
  if (!recipe || ScorerOf(&*recipe) == nullptr) return std::nullopt;
  if (!std::ranges::all_of(recipe->outputs,
                           [&](const auto& output) { return recorded[0].contains(output.first); }))
    return std::nullopt;
  const auto [distance, sample] = WorstResultOf(*recipe, recorded, side.answers);
  if (distance.value <= ResultTolerance(*recipe, is_rounded)) return std::nullopt;
  const double movement =
      WorstResultOf(*recipe, context.reference.answers(), context.reference.disturbed_answers(side.rounding))
          .distance.value;
  if (distance.value <= std::min(4 * movement, kAnotherResult)) return std::nullopt;
  const std::string& name = context.samples.items[sample].name;
  if (distance.value <= 1.5 * movement)
    return Skip("rounding alone changes the model's results, so the recorded ones prove nothing: on {}, {}",
                name, distance.what);
  return Fail("the results differ from the recorded ones on {}: {}", name, distance.what)
      .About(recipe->outputs.begin()->first);
}

Findings Compare(CheckContext& context, const ComparedSide& side) {
  Answers recorded;
  for (const Sample& sample : context.samples.items) recorded.push_back(sample.answers);

  Findings findings;
  double worst = 0;
  bool is_rounded = side.rounding != Rounding::kFloat32;
  for (const auto& [name, answer] : recorded[0]) {
    const Shape& shape = side.answers[0].at(name).shape();
    if (answer.shape() != shape) {
      findings.push_back(Fail("'{}' has shape {}, but its recorded answers have {}", name, ToString(shape),
                              ToString(answer.shape()))
                             .About(name));
      continue;
    }
    OutputError found = ErrorOf(context.model, name, recorded, side.answers);
    is_rounded = is_rounded || answer.type() == DataType::kFloat16;
    if (is_rounded) found.allowed = AllowedWhenRounded(side.rounding);
    worst = std::max(worst, found.error);
    if (found.IsWithin()) continue;
    const double movement = ErrorOf(context.model, name, context.reference.answers(),
                                    context.reference.disturbed_answers(side.rounding))
                                .error;
    if ((is_rounded || movement > found.allowed) && found.error <= std::min(4 * movement, kAnotherResult)) {
      findings.push_back(Warn("'{}' differs from {} by {:.2g}, but rounding alone moves it by {:.2g}", name,
                              side.source, found.error, movement));
      continue;
    }
    findings.push_back(Fail("'{}' differs from {} by {:.2g} on {}, where {:.0e} is allowed.\n{}", name,
                            side.source, found.error, context.samples.items[found.sample].name, found.allowed,
                            side.diagnose(recorded, found))
                           .About(name));
  }
  if (std::ranges::count(findings, CheckStatus::kFail, &Finding::status) == 0) {
    if (const std::optional<Finding> finding = CompareResults(context, side, recorded, is_rounded))
      findings.push_back(*finding);
  }
  findings.push_back(
      Pass("within {:.1e} of {} for {}", worst, side.source, QuotedList(NamesOf(recorded[0]))));
  return findings;
}

// The export's runs, for the outputs that the model still has. Empty if its inputs were changed since.
Samples RecordedSamples(const BoundModel& model) {
  Samples samples;
  const Signature& signature = model.signature;
  // A sole input or output may have been renamed.
  const auto find = [](const NamedTensors& recorded, std::span<const TensorInfo> own,
                       const std::string& name) {
    return recorded.size() == 1 && own.size() == 1 ? recorded.begin() : recorded.find(name);
  };
  for (const RecordedRun& run : model.record.value().runs) {
    Sample sample;
    for (const TensorInfo& input : signature.inputs) {
      const auto recorded = find(run.inputs, signature.inputs, input.name);
      if (recorded == run.inputs.end() || recorded->second.shape().size() != input.shape.size()) return {};
      sample.inputs[input.name] = recorded->second.As(input.type);
    }
    for (const TensorInfo& output : signature.outputs) {
      const auto recorded = find(run.answers, signature.outputs, output.name);
      if (recorded != run.answers.end()) sample.answers[output.name] = recorded->second;
    }
    if (sample.answers.empty()) return {};
    sample.name = Format("recorded run {}", samples.items.size() + 1);
    samples.items.push_back(std::move(sample));
  }
  return samples;
}

// Returns an empty string if no weight was changed.
std::string ListChangedWeights(const BoundModel& model) {
  const auto hashes = model.metadata.find(kWeightsKey);
  return Join(FirstFew(ChangedWeights(model.graph, hashes == model.metadata.end() ? "" : hashes->second), 4),
              ", ");
}

std::string BlameExport(const BoundModel& model) {
  if (model.record.value().is_fresh) {
    return "The export computes something else. Tracing, below opset 18, follows a branch only one way, and "
           "takes a Python number from a tensor for a constant. A .pt2 may have been saved in training mode.";
  }
  const std::string changed = ListChangedWeights(model);
  return Format("The file was changed after it was exported{}{}. Export it again.",
                changed.empty() ? "" : ": ", changed);
}

// The model itself is judged, at the shapes that it was exported with, so the verdict holds for an engine of
// any size or precision. The parity check ties the engine to the model.
Findings AgainstExport(const CheckContext& context) {
  const Samples samples = RecordedSamples(context.model);
  Reference reference(context.model, samples, context.threads);
  std::string problem = samples.items.empty() ? "its inputs or outputs were renamed" : "";
  try {
    reference.answers();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    problem = error.what();
  }
  if (!problem.empty() && context.model.record.value().is_fresh)
    return {Fail("the export cannot run what PyTorch ran, so it may have frozen the batch: {}", problem)};
  if (!problem.empty()) return {Warn("PyTorch's recorded answers no longer apply to the model: {}", problem)};
  CheckContext own = {context.model, samples, reference, context.pipeline, context.threads};
  Findings findings =
      Compare(own, {reference.answers(), reference.rounding(), "PyTorch's answers",
                    [&](const Answers&, const OutputError&) { return BlameExport(context.model); }});
  // Large values in an output can hide what a change does to its small ones.
  if (const std::string changed = ListChangedWeights(context.model);
      !changed.empty() && reference.rounding() == Rounding::kFloat32)
    findings.push_back(
        Warn("the recorded answers still fit, but the file was changed after it was exported: {}", changed));
  return findings;
}

}  // namespace

Findings CheckSourceParity(CheckContext& context) {
  Findings findings = context.model.record ? AgainstExport(context) : Findings{};
  if (!context.samples.items[0].answers.empty()) {
    const ComparedSide engine = {context.IsQuantized() ? context.reference.answers() : context.answers(),
                                 context.IsQuantized() ? Rounding::kFloat32 : context.rounding(),
                                 "the recorded answers",
                                 std::bind_front(DiagnoseRecorded, std::ref(context))};
    std::ranges::move(Compare(context, engine), std::back_inserter(findings));
  }
  if (findings.empty()) return {Skip("the samples hold no answers from the source framework")};
  return findings;
}

}  // namespace assay
