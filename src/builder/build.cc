#include "assay/build.h"

#include <algorithm>

#include "assay/inspect.h"
#include "backends/registry.h"
#include "base/cores.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/hash.h"
#include "builder/candidates.h"
#include "builder/prepare.h"
#include "engine/engine_file.h"

namespace assay {
namespace {

// All that can be refused without reading the model.
void ValidateRequest(const std::filesystem::path& engine, const BuildOptions& options) {
  if (options.precision == "fp16" || options.precision == "int8") {
    ThrowUnsupported(
        "this Assay cannot lower a model to {}. A model that was exported in FP16 or Q/DQ builds as it is",
        options.precision);
  }
  if (options.precision != "fp32")
    ThrowInvalid("the precision must be fp32, fp16 or int8, not '{}'", options.precision);
  if (options.backend != "auto") FindBackend(options.backend);
  RequireWritable(engine);
  if (!std::filesystem::is_regular_file(engine)) return;
  const FileKind kind = KindOfFile(engine);
  if (kind == FileKind::kOnnx || kind == FileKind::kCheckpoint || kind == FileKind::kSafetensors ||
      kind == FileKind::kNpz) {
    ThrowInvalid("'{}' holds a model or data, which the engine would replace: choose another -o",
                 engine.string());
  }
}

// The manifest has the model's hash, the recipe, the shapes and Assay's version.
std::string BuildHash(Manifest manifest, const BuildOptions& options) {
  manifest.info.model.clear();
  std::string text = Format("{} {} {} {}", FormatManifest(manifest), options.backend, options.verify,
                            HashOfSamples(options.samples));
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

// The fastest back end that passes the gate. If none does, the fastest, with its verdict.
EngineInfo Choose(const Subject& subject, const BuildOptions& options, int threads,
                  const Progress& progress) {
  const Samples samples = options.verify ? LoadSamples(subject, options.samples) : Samples{};
  const Candidates candidates = CompileCandidates(subject, options.backend, threads, progress);
  std::optional<Reference> reference;
  if (options.verify) reference.emplace(subject, samples, threads);

  std::optional<EngineInfo> fastest;
  std::vector<std::string> failures;
  for (size_t i = 0; i < candidates.compiled.size(); ++i) {
    const Candidate& candidate = candidates.compiled[i];
    EngineInfo info = subject.manifest.info;
    info.backend = candidate.backend;
    info.backend_reason = ExplainChoice(candidates, i, failures);
    info.stages = candidate.stages;
    if (reference) {
      Trial trial = {subject, samples, *reference, candidate.stages, *candidate.pipeline, threads};
      info.verdict = RunGate(
          trial, [&](const std::string& step) { progress(Format("{} on {}", step, candidate.backend)); });
    } else {
      info.verdict = SkipGate(candidate.stages, "built with --no-verify");
    }
    if (info.verdict.passed()) return info;
    const Check& failed = *std::ranges::find(info.verdict.checks, CheckStatus::kFail, &Check::status);
    failures.push_back(Format("{} failed the {} check ({})", candidate.backend, failed.name, failed.message));
    if (!fastest) fastest = info;
  }
  return fastest.value();
}

}  // namespace

BuildReport Build(const std::filesystem::path& model, const std::filesystem::path& engine,
                  const BuildOptions& options) {
  const Progress progress = options.progress ? options.progress : [](const std::string& /*step*/) {};
  const int threads = ThreadCount(options.threads);
  ValidateRequest(engine, options);

  progress(Format("reading {}", model.filename().string()));
  const Subject subject = PrepareSubject(model, options);
  Manifest manifest = subject.manifest;
  manifest.build_hash = BuildHash(manifest, options);
  if (const auto built = options.force ? std::nullopt : AlreadyBuilt(engine, manifest.build_hash)) {
    return {.engine = *built, .up_to_date = true};
  }

  if (const std::optional<std::string> problem = FindFrozenBatch(subject)) {
    manifest.info.backend = options.backend;
    manifest.info.verdict = {.version = std::string(Version()),
                             .checks = {{"batch", CheckStatus::kFail, *problem}}};
    return {.engine = manifest.info};
  }
  manifest.info = Choose(subject, options, threads, progress);
  if (manifest.info.verdict.passed()) {
    progress(Format("writing {}", engine.filename().string()));
    WriteEngineFile(engine, manifest, subject.files);
  }
  return {.engine = manifest.info};
}

}  // namespace assay
