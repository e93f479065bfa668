#include "builder/select.h"

#include <algorithm>

#include "base/cores.h"
#include "base/files.h"
#include "builder/candidates.h"
#include "builder/options.h"
#include "engine/stages.h"
#include "lowering/hailo/simulate.h"
#include "lowering/int8.h"
#include "lowering/fp16.h"
#include "verify/record.h"
#include "verify/report.h"

namespace assay {
namespace {

// An engine remembers its waivers.
GateRules RulesFor(const BoundModel& model, const BuildOptions& options) {
  const EngineInfo& info = model.manifest.info;
  GateRules rules = {options.allow, options.require, !info.stages.empty(),
                     model.recipe && model.recipe->task == Task::kPolicy};
  rules.is_for_npu =
      rules.replays ? model.manifest.precompiled != nullptr : options.backend == kHailoBackend;
  rules.calibrates = NeedsCalibration(options) && !rules.replays;
  // An engine's own may be for checks that only a build has.
  ValidateRules(rules);
  rules.allow = info.verdict.allowed;
  for (const std::string& waiver : options.allow) {
    if (std::ranges::count(rules.allow, waiver) == 0) rules.allow.push_back(waiver);
  }
  return rules;
}

// Faults of the model or the recipe would fail on every back end.
const Check* BackendsFailure(const Verdict& verdict) {
  const Check& failed = *std::ranges::find(verdict.checks, CheckStatus::kFail, &Check::status);
  const bool is_models = failed.name == "structure" || failed.name == "connectivity" ||
                         failed.name == "ranges" || failed.name == "recipe" || failed.name == "precision";
  return is_models ? nullptr : &failed;
}

// A model that only fails when it runs is left for the checks to explain.
void RequireReference(Reference& reference) {
  try {
    reference.answers();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) return;
    ThrowUnsupported(
        "there is no reference to check the engine against, so only --no-verify can build it: {}",
        error.what());
  }
}

struct Judgement {
  Manifest manifest;
  std::string report;
  std::string plan;
};

Judgement Try(CheckContext& context, const Candidate& candidate, const GateRules& rules, const BuildOptions& options,
              const Progress& progress) {
  Judgement judgement = {context.model.manifest};
  EngineInfo& info = judgement.manifest.info;
  info.backend = candidate.backend;
  info.stages = candidate.stages;
  if (!options.save_plan.empty()) judgement.plan = candidate.pipeline->Export();
  if (options.verify) {
    info.verdict = RunGate(context, rules, [&](const std::string& step) {
      progress(Format("{} on {}", step, candidate.backend));
    });
    judgement.manifest.may_split = context.may_split;
    if (info.verdict.passed() && !rules.replays) judgement.manifest.examples = RecordExamples(context);
    if (!rules.replays && !judgement.manifest.examples.empty()) judgement.manifest.probes = context.probes;
  } else {
    info.verdict = SkipGate(rules, "built with --no-verify");
  }
  info.verdict.target = TargetOf(info.stages);
  judgement.manifest.caches = candidate.pipeline->Caches();
  judgement.manifest.splits_frames = context.frame_caches.has_value();
  if (context.frame_caches) judgement.manifest.caches.merge(*context.frame_caches);
  if (const std::optional<NpuPlan>& npu = context.model.npu) {
    info.backend = kHailoBackend;
    info.stages = npu->stages;
    info.verdict.target = "a simulation of the NPU";
    judgement.manifest.caches.clear();
  }
  if (!options.report.empty()) {
    progress("drawing the report");
    judgement.report = FormatReport(info, options.verify ? &context : nullptr);
  }
  return judgement;
}

Judgement Refused(const BoundModel& model, const GateRules& rules, const Check& failure) {
  Judgement judgement = {model.manifest};
  judgement.manifest.info.verdict =
      SkipGate(rules, Format("the {} check failed first", failure.name), failure);
  judgement.report = FormatReport(judgement.manifest.info, nullptr);
  return judgement;
}

// Returns a failed check if there is nothing to go on with.
std::optional<Check> Quantize(BoundModel& model, const GateRules& rules, const BuildOptions& options,
                              Purpose purpose, const Progress& progress) {
  const int threads = ThreadCount(options.threads);
  if (rules.is_for_npu) return SimulateNpu(model, options, threads, progress);
  const Int8Scope kept = options.all_int8 ? Int8Scope::kAllLayers : Int8Scope::kWithinBudget;
  // No NPU is symmetric, so such a model is verified as it would be built.
  const bool is_as_built = purpose == Purpose::kBuild || QuantizesSymmetrically(options);
  return LowerToInt8(model, options, is_as_built ? kept : Int8Scope::kThroughout, threads, progress);
}

Judgement Choose(BoundModel& model, const GateRules& rules, const BuildOptions& options, Purpose purpose) {
  const Progress progress = options.progress ? options.progress : [](const std::string& /*step*/) {};
  const int threads = ThreadCount(options.threads);
  const bool lowers = options.precision == "fp16" && model.manifest.info.precision == "fp32";
  std::string backend = options.backend;
  if (rules.replays && options.precision == "int8" && model.manifest.info.precision != "int8")
    ThrowInvalid("an engine's precision is settled: to try INT8, verify the ONNX model");
  if (rules.calibrates) {
    if (const std::optional<Check> failure = Quantize(model, rules, options, purpose, progress))
      return Refused(model, rules, *failure);
    if (backend == "auto" || rules.is_for_npu) backend = kMixedBackend;
  }
  const bool tunes = purpose == Purpose::kBuild && !rules.is_for_npu;
  const Samples samples = options.verify || lowers ? LoadSamples(model, options.samples) : Samples{};
  if (lowers) {
    progress("finding what must stay in FP32");
    LowerToHalf(model, samples, threads);
    for (const std::string& output : NodesToKeep(model.graph, options.keep_float))
      model.manifest.half_nodes.erase(output);
    if (!options.keep_float.empty()) model.manifest.float_nodes["--keep-float"] = options.keep_float;
  }
  const Candidates candidates = CompileCandidates(model, backend, {threads, tunes}, progress);
  Reference reference(model, samples, threads);
  if (options.verify) RequireReference(reference);

  std::vector<Judgement> failed;
  std::vector<std::string> failures;
  for (size_t index = 0; index < candidates.compiled.size(); ++index) {
    const Candidate& candidate = candidates.compiled[index];
    CheckContext context = {model, samples, reference, candidate.stages, *candidate.pipeline, threads};
    Judgement judgement;
    try {
      judgement = Try(context, candidate, rules, options, progress);
    } catch (const Error& error) {
      // A device may fail only on what the gate runs, such as the greatest batch.
      if (error.kind() != ErrorKind::kUnavailable || index + 1 == candidates.compiled.size()) throw;
      failures.push_back(Format("{} failed to run the model: {}", candidate.backend, error.what()));
      continue;
    }
    EngineInfo& info = judgement.manifest.info;
    if (!rules.replays) info.backend_reason = ExplainChoice(candidates, index, failures);
    if (rules.calibrates && options.backend == "auto" && info.backend != "onnxruntime")
      info.backend_reason = "it has the INT8 kernels";
    if (info.verdict.passed()) return judgement;
    const Check* check = BackendsFailure(info.verdict);
    if (check != nullptr)
      failures.push_back(Format("{} failed the {} check ({})", candidate.backend, check->name,
                                check->message.substr(0, check->message.find('\n'))));
    failed.push_back(std::move(judgement));
    if (check == nullptr) break;
  }
  return failed.front();
}

}  // namespace

Manifest Judge(Prepared& prepared, const BuildOptions& options, Purpose purpose) {
  const GateRules rules = RulesFor(prepared.model, options);
  const Judgement judgement = prepared.failure ? Refused(prepared.model, rules, *prepared.failure)
                                               : Choose(prepared.model, rules, options, purpose);
  if (!options.report.empty()) WriteFileAtomically(options.report, judgement.report);
  if (!options.save_plan.empty() && judgement.manifest.info.verdict.passed())
    WriteFileAtomically(options.save_plan, judgement.plan);
  return judgement.manifest;
}

}  // namespace assay
