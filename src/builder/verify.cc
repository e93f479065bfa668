#include "assay/build.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "builder/select.h"
#include "builder/options.h"

namespace assay {

EngineInfo Verify(const std::filesystem::path& model_or_engine, const BuildOptions& options) {
  ValidateOptions(options);
  const FileKind kind = KindOfFile(model_or_engine);
  if (kind != FileKind::kOnnx && kind != FileKind::kEngine && kind != FileKind::kZip) {
    RefuseFile(model_or_engine, kind, "an Assay engine or an ONNX model");
  }
  if (options.progress) options.progress(Format("reading {}", model_or_engine.filename().string()));
  Prepared prepared = kind == FileKind::kOnnx ? PrepareModel(model_or_engine, options, model_or_engine)
                                              : PrepareEngine(model_or_engine, options);
  return Judge(prepared, options, Purpose::kVerify).info;
}

}  // namespace assay
