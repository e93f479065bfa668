#include "assay/export.h"

#include "base/cores.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/process.h"
#include "builder/candidates.h"
#include "builder/options.h"
#include "builder/python.h"
#include "builder/stages.h"
#include "recipe/recipe.h"
#include "verify/gate.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// A mistyped -o must not overwrite the checkpoint.
void RequireReplaceableModel(const fs::path& onnx) {
  RequireWritable(onnx);
  if (!fs::is_regular_file(onnx)) return;
  const FileKind kind = KindOfFile(onnx);
  if (kind == FileKind::kOnnx || kind == FileKind::kEmpty) return;
  ThrowInvalid(
      "'{}' holds something that is no ONNX model, which the export would replace: choose another name",
      onnx.string());
}

// The shapes that PyTorch ran, and the recipe that the model brought unless the user names one.
BuildOptions OptionsFor(const fs::path& draft, const ExportRecord& proof, const BuildOptions& given) {
  BuildOptions options = {.recipe = given.recipe, .labels = given.labels};
  options.size = given.size;
  if (options.recipe.empty() && fs::exists(draft / "recipe.toml")) options.recipe = draft / "recipe.toml";
  for (const auto& [name, first] : proof.runs.front().inputs) {
    options.shapes[name] = first.shape();
    const Shape& last = proof.runs.back().inputs.at(name).shape();
    if (last != first.shape()) options.batch = {1, 1, static_cast<int>(last[0])};
  }
  return options;
}

// Runs the checks of the model itself. The checks of an engine are left for its build.
Verdict CheckExport(const BindResult& bound, const BuildOptions& options) {
  const GateRules rules = {.allow = options.allow,
                           .require = options.require,
                           .only = {"structure", "connectivity", "source_parity", "recipe"}};
  ValidateRules({.allow = options.allow, .require = options.require, .has_state = true, .calibrates = true});
  if (std::optional<Check> failure = bound.failure) {
    if (failure->name == "batch") {
      failure->message = failure->message.substr(0, failure->message.rfind('\n')) +
                         "\nTake the batch from x.shape[0], not from a number, len() or int(); or export a "
                         "fixed one, with --no-dynamic.";
    }
    return {.checks = {*failure}};
  }
  const BoundModel& model = bound.model;
  const int threads = ThreadCount(options.threads);
  const Candidates candidates =
      CompileCandidates(model, {model.signature}, "onnxruntime", {threads}, ProgressOf({}));
  const Samples samples = {.items = {{"the example", model.record.value().runs[0].inputs}},
                           .generated = true};
  Reference reference(model, samples, threads);
  CheckContext context = {model, samples, reference, *candidates.compiled[0].pipeline, threads};
  return RunGate(context, rules, ProgressOf(options));
}

void Publish(const fs::path& draft, BoundModel& model, const fs::path& onnx) {
  std::map<std::string, std::string> metadata = {{kRecordKey, ToBase64(ReadFile(draft / "record.npz"))},
                                                 {kWeightsKey, HashWeights(model.graph)}};
  if (model.recipe) metadata[kRecipeKey] = FormatRecipe(*model.recipe);
  if (model.metadata.contains(kReplacedRecipeKey))
    metadata[kReplacedRecipeKey] = model.metadata.at(kReplacedRecipeKey);
  AppendMetadata(model.files.onnx, metadata);
  for (const auto& [name, bytes] : model.files.external)
    WriteFileAtomically(onnx.parent_path() / name, bytes);
  WriteFileAtomically(onnx, model.files.onnx);
}

}  // namespace

Verdict FinishExport(const fs::path& draft, const fs::path& onnx, const BuildOptions& options) {
  RequireReplaceableModel(onnx);
  ExportRecord proof = ParseExportRecord(ReadNpz(draft / "proof.npz"));
  proof.is_fresh = true;
  BindResult bound = BindModel(draft / onnx.filename(), OptionsFor(draft, proof, options), onnx.string());
  if (!proof.transforms.empty() && !bound.model.recipe)
    ThrowInvalid("a transform is compared with a recipe, but none was given: give a recipe too");
  bound.model.record = std::move(proof);
  if (!options.recipe.empty() && fs::exists(draft / "recipe.toml"))
    bound.model.metadata[kReplacedRecipeKey] = ReadFile(draft / "recipe.toml");
  Verdict verdict = CheckExport(bound, options);
  if (verdict.passed()) Publish(draft, bound.model, onnx);
  return verdict;
}

Verdict Export(const std::string& source, const fs::path& onnx, const BuildOptions& options) {
  // Importing PyTorch takes seconds, so what can be refused without it is.
  RequireReplaceableModel(onnx);
  ValidateRules({.allow = options.allow, .require = options.require, .has_state = true, .calibrates = true});
  if (!options.recipe.empty()) LoadRecipe(options.recipe);
  if (!options.labels.empty()) ReadLabels(options.labels);

  const TemporaryFolder draft;
  DraftInPython(source, draft.path(), onnx.filename(), options);
  return FinishExport(draft.path(), onnx, options);
}

}  // namespace assay
