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
#include "builder/select.h"
#include "builder/options.h"
#include "builder/python.h"
#include "engine/engine_file.h"
#include "lowering/hailo/compiler.h"
#include "lowering/hailo/model_script.h"
#include "verify/samples.h"

namespace assay {
namespace {

// A slip in -o must not cost a model, its weights, a recipe or a picture.
void RequireReplaceable(const std::filesystem::path& engine) {
  RequireWritable(engine);
  if (!std::filesystem::is_regular_file(engine)) return;
  const FileKind kind = KindOfFile(engine);
  const bool could_be_damaged = kind == FileKind::kUnknown || kind == FileKind::kText ||
                                kind == FileKind::kZip || kind == FileKind::kLfsPointer;
  if (kind == FileKind::kEngine || kind == FileKind::kEmpty ||
      (could_be_damaged && engine.extension() == ".assay"))
    return;
  ThrowInvalid("'{}' holds a model or other data, which the engine would replace: choose another -o",
               engine.string());
}

// Whatever its name is.
void RequireNoInput(const std::filesystem::path& engine, const std::filesystem::path& model,
                    const Manifest& manifest, const BuildOptions& options) {
  std::vector<std::filesystem::path> inputs = {
      model, options.recipe, options.labels, options.samples, options.hailo.hef, options.hailo.model_script};
  for (const std::string& name : manifest.external_data) inputs.push_back(model.parent_path() / name);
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

// The manifest has the model's hash, the recipe, the shapes and Assay's version.
std::string BuildHash(Manifest manifest, const BuildOptions& options) {
  manifest.info.model.clear();
  std::string text = Format("{} {} {} {} {} allow {} require {}", FormatManifest(manifest), options.precision,
                            options.backend, options.verify, HashOfSamples(options.samples),
                            Join(options.allow, "\n"), Join(options.require, "\n"));
  text +=
      Format(" {} {} {}", options.max_drop.value_or(-1), options.all_int8, Join(options.keep_float, "\n"));
  if (options.symmetric) text += " symmetric";
  if (options.backend == kHailoBackend) {
    const HailoOptions& hailo = options.hailo;
    text += ReadModelScript(hailo.model_script);
    return HashOf(Format(
        "{} {} {}", text, hailo.hw_arch,
        hailo.hef.empty() || std::filesystem::is_directory(hailo.hef) ? "" : HashOf(ReadFile(hailo.hef))));
  }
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
    return manifest.build_hash == hash ? std::optional(manifest.info) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Other tools want the outputs' shapes too.
Graph Quantized(const BoundModel& model) {
  Graph graph = InsertQuantization(model.graph, model.manifest.quantization, WeightForm::kStored);
  for (size_t i = 0; i < graph.outputs.size(); ++i)
    graph.values[graph.outputs[i]].shape = model.manifest.info.outputs[i].shape;
  return graph;
}

// `shown` stands for the model in messages.
BuildReport BuildOnnx(const std::filesystem::path& model, const std::string& shown,
                      const std::filesystem::path& engine, const BuildOptions& options) {
  if (options.progress) options.progress(Format("reading {}", model.filename().string()));
  Prepared prepared = PrepareModel(model, options, shown);
  RequireNoInput(engine, model, prepared.model.manifest, options);

  const std::string hash = BuildHash(prepared.model.manifest, options);
  // A report needs the gate to run, and a plan needs the program.
  if (!options.force && options.report.empty() && options.save_plan.empty() && options.save_onnx.empty() &&
      options.hailo.prepare_only.empty() && !std::filesystem::is_directory(options.hailo.hef) &&
      !prepared.failure) {
    if (const std::optional<EngineInfo> built = AlreadyBuilt(engine, hash))
      return {.engine = *built, .up_to_date = true};
  }
  Manifest manifest = Judge(prepared, options, Purpose::kBuild);
  if (manifest.info.verdict.passed() && prepared.model.npu)
    CompileForNpu(prepared.model, options, engine, manifest);
  if (manifest.info.verdict.passed() && options.hailo.prepare_only.empty()) {
    if (options.progress) options.progress(Format("writing {}", engine.filename().string()));
    manifest.build_hash = hash;
    manifest.info.format = OldestFormatFor(manifest);
    WriteEngineFile(engine, manifest, prepared.model.files);
    if (!options.save_onnx.empty()) {
      WriteFileAtomically(options.save_onnx, WriteOnnx(Quantized(prepared.model), true));
    }
  }
  return {.engine = manifest.info};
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
  const Verdict verdict = Export(source, onnx, exporting);
  if (!verdict.passed()) return {.engine = {.verdict = verdict}};
  return BuildOnnx(onnx, source, engine, options);
}

}  // namespace

BuildReport Build(const std::filesystem::path& model, const std::filesystem::path& engine,
                  const BuildOptions& options) {
  ValidateOptions(options);
  if (options.backend == kHailoBackend && options.hailo.hw_arch.empty())
    ThrowInvalid("--backend hailo needs the chip: give --hw-arch hailo8, hailo8l or hailo10h");
  if (options.hailo.prepare_only.empty()) {
    if (engine.empty())
      ThrowInvalid("--output is required: name the engine to write, such as -o model.assay");
    RequireReplaceable(engine);
  }
  if (!options.save_plan.empty()) RequirePlanPath(options.save_plan, engine);
  if (NeedsCalibration(options) && options.samples.empty())
    ThrowInvalid(
        "{} needs real samples to find its ranges: give --samples, with a folder of pictures or an .npz file",
        std::string_view(options.backend == kHailoBackend ? "an NPU" : "INT8"));
  if (!options.save_onnx.empty()) {
    RequireWritable(options.save_onnx);
    if (options.save_onnx.extension() != ".onnx" || options.save_onnx == engine)
      ThrowInvalid("--save-onnx must name a file of its own that ends in .onnx");
  }
  if (IsCheckpoint(model)) return BuildCheckpoint(model, engine, options);
  if (options.checkpoint != CheckpointOptions{.python = options.checkpoint.python} &&
      KindOfFile(model) == FileKind::kOnnx)
    ThrowInvalid(
        "'{}' is an ONNX model already, so the flags for exporting a checkpoint do not apply: leave them out",
        model.string());
  return BuildOnnx(model, model, engine, options);
}

}  // namespace assay
