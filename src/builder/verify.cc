#include "assay/build.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "builder/stages.h"

namespace assay {

EngineInfo Verify(const std::filesystem::path& model_or_engine, const BuildOptions& options) {
  ValidateOptions(options, Purpose::kVerify);
  const FileKind kind = KindOfFile(model_or_engine);
  if (kind != FileKind::kOnnx && kind != FileKind::kEngine && kind != FileKind::kZip) {
    RefuseFile(model_or_engine, kind, "an Assay engine or an ONNX model");
  }
  ProgressOf(options)(Format("reading {}", model_or_engine.filename().string()));
  EngineFile file = kind == FileKind::kOnnx ? EngineFile() : ReadEngineFile(model_or_engine);
  const Manifest* stored = kind == FileKind::kOnnx ? nullptr : &file.manifest;
  const BindResult bound = stored == nullptr
                               ? BindModel(model_or_engine, options, model_or_engine)
                               : BindEngine(std::move(file.model), *stored, options, model_or_engine);
  const Lowering lowering = Lower(bound, stored, options, Purpose::kVerify);
  const Selection selection = SelectBackend(bound.model, lowering, stored, options, Purpose::kVerify);
  if (!options.report.empty()) WriteFileAtomically(options.report, selection.report);
  if (!options.save_plan.empty() && selection.manifest.verdict.passed())
    WriteFileAtomically(options.save_plan, selection.plan);
  return InfoOf(selection.manifest);
}

}  // namespace assay
