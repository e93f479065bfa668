#include "assay/build.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "builder/lerobot_samples.h"
#include "builder/stages.h"

namespace assay {
namespace {

Selection VerifySoleSize(const SizeBuild& one) {
  const Manifest* stored = one.stored ? &*one.stored : nullptr;
  const Lowering lowering = Lower(one.bound, stored, one.options, Purpose::kVerify);
  return SelectBackend(one.bound.model, lowering, stored, one.options, Purpose::kVerify);
}

}  // namespace

EngineInfo Verify(const std::filesystem::path& model_or_engine, const BuildOptions& options) {
  ValidateOptions(options, Purpose::kVerify);
  const FileKind kind = KindOfFile(model_or_engine);
  if (kind != FileKind::kOnnx && kind != FileKind::kEngine && kind != FileKind::kZip) {
    RefuseFile(model_or_engine, kind, "an Assay engine or an ONNX model");
  }
  ProgressOf(options)(Format("reading {}", model_or_engine.filename().string()));
  std::vector<SizeBuild> sizes =
      kind == FileKind::kOnnx
          ? BindModelAtEachSize(model_or_engine, options, model_or_engine)
          : BindEngineAtEachSize(ReadEngineFile(model_or_engine), options, model_or_engine);
  const LeRobotSamples samples(sizes);
  const Selection selection =
      sizes.size() > 1 ? SelectAtEachSize(sizes, Purpose::kVerify) : VerifySoleSize(sizes[0]);
  if (!options.report.empty()) WriteFileAtomically(options.report, selection.report);
  if (!options.save_plan.empty() && selection.manifest.verdict.passed())
    WriteFileAtomically(options.save_plan, selection.plan);
  return InfoOf(selection.manifest);
}

}  // namespace assay
