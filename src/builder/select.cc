#include "builder/stages.h"

#include <algorithm>

#include "assay/inspect.h"
#include "base/cores.h"
#include "builder/candidates.h"
#include "engine/pipeline_spec.h"
#include "lowering/offline_device.h"
#include "recipe/recipe.h"
#include "verify/gate.h"
#include "verify/record.h"
#include "verify/report.h"

namespace assay {
namespace {

GateRules RulesFor(const BoundModel& model, const Manifest* stored, const BuildOptions& options) {
  GateRules rules = {.allow = options.allow,
                     .require = options.require,
                     .is_engine_file = stored != nullptr,
                     .has_state = HasState(model.recipe_or_null()),
                     .calibrates = stored == nullptr && NeedsCalibration(options),
                     .has_offline_compiler =
                         FindOfflineDevice(stored != nullptr ? stored->backend : options.backend) != nullptr};
  ValidateRules(rules);
  ValidateWaivedNames(options.allow, model);
  // An engine remembers its waivers. They are not validated, since they may be for checks that only a build
  // has.
  rules.allow = stored != nullptr ? stored->verdict.allowed : std::vector<std::string>();
  for (const std::string& waiver : options.allow) {
    if (std::ranges::count(rules.allow, waiver) == 0) rules.allow.push_back(waiver);
  }
  return rules;
}

// Returns the first failed check, or null if it is a fault of the model or the recipe, which no back end
// would mend.
const Check* BackendsFailure(const Verdict& verdict) {
  const Check& failed = *std::ranges::find(verdict.checks, CheckStatus::kFail, &Check::status);
  const bool is_models = failed.name == "structure" || failed.name == "connectivity" ||
                         failed.name == "ranges" || failed.name == "recipe" || failed.name == "precision" ||
                         (failed.name == "rollout" && !failed.message.starts_with("with each carrying"));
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

// Generated data would lie outside the ranges that a precompiled stage was calibrated for.
Samples SamplesFor(const BoundModel& model, const Manifest* stored, const std::filesystem::path& path) {
  if (!path.empty() || stored == nullptr || !stored->pipeline.precompiled ||
      stored->recording.examples.empty())
    return LoadSamples(model, path);
  Samples samples;
  for (const Example& example : stored->recording.examples)
    samples.items.push_back({Format("recorded example {}", samples.items.size() + 1), example.inputs});
  return samples;
}

// What is the same for every candidate.
struct Inputs {
  const BoundModel& model;
  const Lowering& lowering;
  const Manifest* stored;
  const BuildOptions& options;
  const GateRules& rules;
  const Samples& samples;
  const BatchSplitProposal& batch_split;
  PipelineOptions compiling;
};

// Proposes what the engine should do besides running the pipeline, and returns the manifest with all that the
// gate then accepts.
Manifest Verified(const Inputs& in, Manifest manifest, CheckContext& context) {
  FrameSplitProposal frames = {.findings = {Skip("each step runs the whole model")}};
  if (in.rules.has_state && !in.rules.has_offline_compiler &&
      (in.stored == nullptr || in.stored->splits_frames))
    frames = ProposeFrameSplit(in.model, manifest.pipeline, in.compiling);
  ChosenProbes probes =
      in.lowering.device_stages.empty() ? ChosenProbes() : ChooseProbes(context, in.lowering.constant_inputs);
  context.proposal = {in.lowering.findings, frames.split.get(),
                      in.stored != nullptr ? &in.stored->recording : nullptr, in.rules.has_offline_compiler};
  context.proposal.findings.merge(probes.findings);
  context.proposal.findings.insert({{"frames", frames.findings}, {"batch", in.batch_split.findings}});

  manifest.verdict = RunGate(context, in.rules, [&](const std::string& step) {
    ProgressOf(in.options)(Format("{} on {}", step, manifest.backend));
  });
  context.proposal = {};
  manifest.splits_frames = std::ranges::any_of(manifest.verdict.checks, [](const Check& check) {
    return check.name == "frames" && check.status == CheckStatus::kPass;
  });
  if (manifest.splits_frames) manifest.pipeline.caches.merge(frames.split->Caches());
  if (manifest.verdict.passed() && in.stored == nullptr)
    manifest.recording.examples = RecordExamples(context);
  if (!manifest.recording.examples.empty()) manifest.recording.probes = std::move(probes.probes);
  return manifest;
}

Selection Try(const Inputs& in, Manifest manifest, const Candidate& candidate, Reference& reference) {
  const Pipeline& pipeline = *candidate.pipeline;
  Selection selection = {.plan = in.options.save_plan.empty() ? "" : pipeline.Export()};
  CheckContext context = {in.model, in.samples, reference, pipeline, in.compiling.threads};
  manifest.backend = candidate.backend;
  manifest.pipeline.stages = pipeline.spec().stages;
  manifest.pipeline.caches.merge(pipeline.Caches());
  manifest.may_split = in.batch_split.may_split;
  manifest.verdict = SkipGate(in.rules, "built with --no-verify");
  if (in.options.verify) manifest = Verified(in, std::move(manifest), context);
  manifest.verdict.target = TargetOf(manifest.pipeline.stages);
  if (const std::vector<StageInfo>& stages = in.lowering.device_stages; !stages.empty()) {
    manifest.backend = stages[0].backend;
    manifest.pipeline.stages = stages;
    manifest.pipeline.caches.clear();
    manifest.verdict.target = "a simulation of the NPU";
  }
  if (!in.options.report.empty()) {
    ProgressOf(in.options)("drawing the report");
    selection.report = FormatReport(InfoOf(manifest), in.options.verify ? &context : nullptr);
  }
  selection.manifest = std::move(manifest);
  return selection;
}

// ONNX Runtime agrees with itself whether or not it is right, so against `cpu` only recorded answers can
// speak for it.
void NoteDispute(Verdict& verdict) {
  Check& parity = *std::ranges::find(verdict.checks, "parity", &Check::name);
  const Check& recorded = *std::ranges::find(verdict.checks, "source_parity", &Check::name);
  if (parity.status != CheckStatus::kPass || recorded.status == CheckStatus::kPass) return;
  parity.status = CheckStatus::kWarn;
  parity.message +=
      "\nBut this back end is also the reference, and cpu gives other answers: to show which is right, give "
      "--samples with the source framework's answers.";
}

Selection FirstToPass(const Inputs& in, const Manifest& draft, const Candidates& candidates,
                      Reference& reference) {
  std::vector<Selection> failed;
  std::vector<std::string> failures;
  bool is_disputed = false;
  for (size_t index = 0; index < candidates.compiled.size(); ++index) {
    const Candidate& candidate = candidates.compiled[index];
    Selection selection;
    try {
      selection = Try(in, draft, candidate, reference);
    } catch (const Error& error) {
      // A device may fail only on what the gate runs, such as the greatest batch.
      if (error.kind() != ErrorKind::kUnavailable || index + 1 == candidates.compiled.size()) throw;
      failures.push_back(Format("{} failed to run the model: {}", candidate.backend, error.what()));
      continue;
    }
    Manifest& manifest = selection.manifest;
    if (in.stored == nullptr) manifest.backend_reason = ExplainChoice(candidates, index, failures);
    if (in.stored == nullptr && in.options.backend == "auto" && manifest.backend != "onnxruntime") {
      if (in.rules.calibrates) manifest.backend_reason = "it has the INT8 kernels";
      if (in.options.precision == "bf16") manifest.backend_reason = "it has the BF16 kernels";
    }
    if (is_disputed && manifest.backend == "onnxruntime") NoteDispute(manifest.verdict);
    if (manifest.verdict.passed()) return selection;
    const Check* check = BackendsFailure(manifest.verdict);
    if (check != nullptr && check->name == "parity" && candidate.backend.starts_with("cpu"))
      is_disputed = true;
    if (check != nullptr)
      failures.push_back(Format("{} failed the {} check ({})", candidate.backend, check->name,
                                check->message.substr(0, check->message.find('\n'))));
    failed.push_back(std::move(selection));
    if (check == nullptr) break;
  }
  return failed.front();
}

}  // namespace

Manifest DraftManifest(const BoundModel& model, const Precision& precision, int64_t workspace) {
  Manifest manifest = {.format = kEngineFormat,
                       .version = std::string(Version()),
                       .model = model.name,
                       .pipeline = {.signature = model.signature,
                                    .precision = precision,
                                    .workspace = workspace,
                                    .model_hash = model.hash},
                       .recipe = model.recipe ? FormatRecipe(*model.recipe) : ""};
  for (const auto& [name, bytes] : model.files.external) manifest.external_data.push_back(name);
  return manifest;
}

Selection SelectBackend(const BoundModel& model, const Lowering& lowering, const Manifest* stored,
                        const BuildOptions& options, Purpose purpose, const Sharing* sharing) {
  const GateRules rules = RulesFor(model, stored, options);
  Manifest draft = DraftManifest(model, lowering.precision, options.workspace);
  const bool needs_own_kernels = rules.calibrates || options.precision == "bf16";
  std::string backend = rules.has_offline_compiler || (needs_own_kernels && options.backend == "auto")
                            ? kMixedBackend
                            : options.backend;
  if (stored != nullptr) {
    Manifest own = *stored;
    own.recipe = draft.recipe;
    if (!lowering.failure) own.pipeline.precision = lowering.precision;
    draft = std::move(own);
    backend = stored->backend;
  }
  if (const std::optional<Check>& failure = lowering.failure) {
    draft.verdict = SkipGate(rules, Format("the {} check failed first", failure->name), failure);
    return {draft, FormatReport(InfoOf(draft), nullptr)};
  }

  PipelineOptions compiling =
      sharing != nullptr ? sharing->compiling : PipelineOptions{ThreadCount(options.threads)};
  compiling.tunes = purpose == Purpose::kBuild && !rules.has_offline_compiler;
  const Samples samples = SamplesFor(model, stored, options.samples);
  Candidates candidates = CompileCandidates(model, draft.pipeline, backend, compiling, ProgressOf(options));
  if (sharing != nullptr)
    std::ranges::stable_partition(candidates.compiled,
                                  [&](const Candidate& one) { return one.backend == sharing->backend; });
  Reference reference(model, samples, compiling.threads);
  if (options.verify) RequireReference(reference);
  const BatchSplitProposal batch_split = ProposeBatchSplit(model, samples, reference, rules.allow);
  Selection selection =
      FirstToPass({model, lowering, stored, options, rules, samples, batch_split, compiling}, draft,
                  candidates, reference);
  Manifest& manifest = selection.manifest;
  if (sharing != nullptr && stored == nullptr && candidates.compiled.size() > 1 &&
      manifest.backend == sharing->backend)
    manifest.backend_reason = "it was chosen for the largest size";
  return selection;
}

}  // namespace assay
