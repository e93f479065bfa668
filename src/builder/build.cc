#include "assay/build.h"

#include <algorithm>

#include "assay/export.h"
#include "assay/inspect.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/process.h"
#include "base/text.h"
#include "builder/lerobot_samples.h"
#include "builder/python.h"
#include "builder/stages.h"
#include "engine/engine_file.h"
#include "engine/lowered_model.h"
#include "engine/sizes.h"
#include "lowering/offline_device.h"
#include "verify/gate.h"
#include "verify/samples.h"

namespace assay {
namespace {

// A mistyped -o must not overwrite a model, its weights, a recipe or a picture.
void RequireReplaceable(const std::filesystem::path& engine) {
  RequireWritable(engine);
  if (!std::filesystem::is_regular_file(engine)) return;
  const FileKind kind = KindOfFile(engine);
  const bool could_be_damaged = kind == FileKind::kUnknown || kind == FileKind::kText ||
                                kind == FileKind::kZip || kind == FileKind::kLfsPointer;
  if (kind == FileKind::kEngine || kind == FileKind::kEmpty ||
      (could_be_damaged && ExtensionOf(engine) == ".assay"))
    return;
  ThrowInvalid("'{}' holds a model or other data, which the engine would replace: choose another -o",
               engine.string());
}

// Throws if the build would write over one of its own inputs, under any spelling of the path.
void RequireNoInput(const std::filesystem::path& engine, const std::filesystem::path& model,
                    const ModelFiles& files, const BuildOptions& options) {
  std::vector<std::filesystem::path> inputs = {
      model, options.recipe, options.labels, options.samples, options.hailo.hef, options.hailo.model_script};
  for (const auto& [name, bytes] : files.external) inputs.push_back(model.parent_path() / name);
  std::error_code ignored;
  for (const std::filesystem::path& output : {engine, options.save_plan, options.save_onnx}) {
    if (std::ranges::none_of(
            inputs, [&](const auto& input) { return std::filesystem::equivalent(input, output, ignored); }))
      continue;
    ThrowInvalid("the build reads '{}', and would replace it: choose another name for the result",
                 output.string());
  }
}

void RequirePlanPath(const std::filesystem::path& plan, const std::filesystem::path& engine) {
  RequireWritable(plan);
  const bool holds_other = std::filesystem::is_regular_file(plan) &&
                           KindOfFile(plan) != FileKind::kTensorRtPlan &&
                           KindOfFile(plan) != FileKind::kEmpty;
  if (holds_other || std::filesystem::weakly_canonical(plan) == std::filesystem::weakly_canonical(engine)) {
    ThrowInvalid("--save-plan would replace '{}', which is no TensorRT plan: choose another name",
                 plan.string());
  }
}

void RequireSavedModelPath(const std::filesystem::path& onnx, const std::filesystem::path& engine) {
  RequireWritable(onnx);
  if (ExtensionOf(onnx) != ".onnx" ||
      std::filesystem::weakly_canonical(onnx) == std::filesystem::weakly_canonical(engine))
    ThrowInvalid("--save-onnx must name a file of its own that ends in .onnx");
  if (std::filesystem::is_regular_file(onnx) && KindOfFile(onnx) != FileKind::kEmpty && !IsOurOnnx(onnx))
    ThrowInvalid("--save-onnx would replace '{}', which Assay did not write: choose another name",
                 onnx.string());
}

// Hashes all that the engine depends on. The manifest has the model's hash, the recipe, the shapes and
// Assay's version.
std::string BuildHash(const BoundModel& model, const BuildOptions& options) {
  Manifest manifest = DraftManifest(model, {}, options.workspace);
  manifest.model.clear();
  std::string text = Format("{} {} {} {} {} allow {} require {}", FormatManifest(manifest), options.precision,
                            options.backend, options.verify, HashOfSamples(model, options.samples),
                            Join(options.allow, "\n"), Join(options.require, "\n"));
  text +=
      Format(" {} {} {}", options.max_drop.value_or(-1), options.all_int8, Join(options.keep_float, "\n"));
  if (options.symmetric) text += " symmetric";
  if (const OfflineDevice* device = FindOfflineDevice(options.backend))
    return HashOf(text + device->Fingerprint(options));
  for (const BackendInfo& backend : ListBackends()) {
    if (options.backend == "auto" || options.backend == backend.name)
      text += Format(" {} {}", backend.name, backend.detail);
  }
  return HashOf(text);
}

// A file that is damaged, or no engine at all, is simply built again.
std::optional<EngineInfo> AlreadyBuilt(const std::filesystem::path& engine, const std::string& hash) {
  try {
    const Manifest manifest = ReadEngineFile(engine).manifest;
    return manifest.build_hash == hash ? std::optional(InfoOf(manifest)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Returns the Q/DQ model for other tools, which want the outputs' shapes too.
Graph Quantized(const BoundModel& model, const Quantization& quantization) {
  Graph graph = InsertQuantization(model.graph, quantization, WeightForm::kStored);
  for (size_t i = 0; i < graph.outputs.size(); ++i)
    graph.values[graph.outputs[i]].shape = model.signature.outputs[i].shape;
  return graph;
}

// Returns the manifest with the program, and with what its compiler found in the verdict.
Manifest WithProgram(Manifest manifest, OfflineProgram compiled) {
  std::vector<Check>& checks = manifest.verdict.checks;
  Check& check = *std::ranges::find(checks, "compiler", &Check::name);
  for (const Finding& finding : compiled.compiler) {
    check.message =
        finding.status == CheckStatus::kFail ? finding.message : check.message + '\n' + finding.message;
    if (finding.status == CheckStatus::kFail || check.status == CheckStatus::kPass)
      check.status = finding.status;
  }
  if (!compiled.streams.empty())
    *std::ranges::find(checks, "streams", &Check::name) =
        SummarizeCheck("streams", compiled.streams, {.allow = manifest.verdict.allowed});
  manifest.pipeline.precompiled = std::make_shared<const Precompiled>(std::move(compiled.program));
  return manifest;
}

// Lowers, compiles and judges, and writes every file that the options ask for but the engine.
Manifest BuildSoleSize(const SizeBuild& one, const std::filesystem::path& engine) {
  const BoundModel& model = one.bound.model;
  const BuildOptions& options = one.options;
  const Lowering lowering = Lower(one.bound, nullptr, options, Purpose::kBuild);
  auto [manifest, report, plan] = SelectBackend(model, lowering, nullptr, options, Purpose::kBuild);
  if (!options.report.empty()) WriteFileAtomically(options.report, report);
  if (const OfflineDevice* device = FindOfflineDevice(options.backend);
      device != nullptr && manifest.verdict.passed())
    manifest = WithProgram(manifest, device->Compile(model, lowering, options, engine));
  if (!manifest.verdict.passed() || !options.hailo.prepare_only.empty()) return manifest;
  if (!options.save_plan.empty()) WriteFileAtomically(options.save_plan, plan);
  if (!options.save_onnx.empty())
    WriteFileAtomically(options.save_onnx,
                        WriteOnnx(Quantized(model, lowering.precision.quantization), true));
  return manifest;
}

Manifest BuildSeveralSizes(const std::vector<SizeBuild>& sizes, const BuildOptions& options) {
  Selection selection = SelectAtEachSize(sizes, Purpose::kBuild);
  if (!options.report.empty()) WriteFileAtomically(options.report, selection.report);
  return std::move(selection.manifest);
}

// The stages of a build, in order: read and bind, lower, compile and judge, write. `shown` stands for the
// model in messages.
BuildReport BuildOnnx(const std::filesystem::path& path, const std::string& shown,
                      const std::filesystem::path& engine, const BuildOptions& options) {
  const Progress progress = ProgressOf(options);
  progress(Format("reading {}", path.filename().string()));
  std::vector<SizeBuild> sizes = BindModelAtEachSize(path, options, shown);
  const BoundModel& model = sizes[0].bound.model;
  RequireNoInput(engine, path, model.files, options);
  const LeRobotSamples samples(sizes);

  std::string hash;
  for (const SizeBuild& one : sizes) {
    const std::string own = BuildHash(one.bound.model, one.options);
    hash = hash.empty() ? own : HashOf(hash + own);
  }
  // A report needs the gate to run, and a plan needs the program.
  if (!options.force && options.report.empty() && options.save_plan.empty() && options.save_onnx.empty() &&
      options.hailo.prepare_only.empty() && !std::filesystem::is_directory(options.hailo.hef) &&
      std::ranges::none_of(sizes, [](const SizeBuild& one) { return one.bound.failure.has_value(); })) {
    if (const std::optional<EngineInfo> built = AlreadyBuilt(engine, hash))
      return {.engine = *built, .up_to_date = true};
  }
  Manifest manifest = sizes.size() > 1 ? BuildSeveralSizes(sizes, options) : BuildSoleSize(sizes[0], engine);
  if (!JointVerdict(manifest).passed() || !options.hailo.prepare_only.empty())
    return {.engine = InfoOf(manifest)};

  progress(Format("writing {}", engine.filename().string()));
  manifest.build_hash = hash;
  manifest.format = OldestFormatFor(manifest);
  const std::string lowered_model = WriteLoweredModel(manifest, model.graph);
  if (!lowered_model.empty()) {
    ParseLoweredModel(lowered_model);  // The gate has not run these bytes, so they are at least read back.
    manifest.lowered_hash = HashOf(lowered_model);
  }
  WriteEngineFile(engine, WithoutLocalPaths(manifest, model.graph), model.files, lowered_model);
  return {.engine = InfoOf(manifest)};
}

BuildReport BuildCheckpoint(const std::string& source, const std::filesystem::path& engine,
                            const BuildOptions& options) {
  const TemporaryFolder folder;
  const std::filesystem::path& kept = options.checkpoint.onnx;
  if (!kept.empty() && std::filesystem::weakly_canonical(kept) == std::filesystem::weakly_canonical(engine))
    ThrowInvalid("--onnx and -o both name '{}': choose another name for one", engine.string());
  const std::filesystem::path onnx = kept.empty() ? folder.path() / OnnxNameFor(source) : kept;
  BuildOptions exporting = options;
  exporting.require.clear();  // The build's own samples may yet satisfy it.
  if (!options.sizes.empty()) exporting.size = SizesOf(options).front();
  exporting.sizes.clear();
  const Verdict verdict = Export(source, onnx, exporting);
  if (!verdict.passed()) return {.engine = {.verdict = verdict}};
  return BuildOnnx(onnx, source, engine, options);
}

}  // namespace

BuildReport Build(const std::filesystem::path& model, const std::filesystem::path& engine,
                  const BuildOptions& options) {
  ValidateOptions(options, Purpose::kBuild);
  if (options.hailo.prepare_only.empty()) {
    if (engine.empty())
      ThrowInvalid("--output is required: name the engine to write, such as -o model.assay");
    RequireReplaceable(engine);
  }
  if (!options.save_plan.empty()) RequirePlanPath(options.save_plan, engine);
  if (NeedsCalibration(options) && options.samples.empty())
    ThrowInvalid(
        "{} needs real samples to find its ranges: give --samples, with a folder of pictures or an .npz file",
        std::string_view(FindOfflineDevice(options.backend) != nullptr ? "an NPU" : "INT8"));
  if (!options.save_onnx.empty()) RequireSavedModelPath(options.save_onnx, engine);
  if (IsCheckpoint(model)) return BuildCheckpoint(model, engine, options);
  if (options.checkpoint != CheckpointOptions{.python = options.checkpoint.python} &&
      KindOfFile(model) == FileKind::kOnnx)
    ThrowInvalid(
        "'{}' is an ONNX model already, so the flags for exporting a checkpoint do not apply: leave them out",
        model.string());
  return BuildOnnx(model, model, engine, options);
}

}  // namespace assay
