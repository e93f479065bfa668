#include "builder/options.h"

#include "backends/registry.h"
#include "base/error.h"
#include "base/files.h"
#include "engine/stages.h"
#include "lowering/hailo/compiler.h"
#include "lowering/hailo/model_script.h"

namespace assay {
namespace {

void ValidateHailoOptions(const BuildOptions& options) {
  const HailoOptions& hailo = options.hailo;
  if (options.backend != kHailoBackend) {
    if (hailo != HailoOptions())
      ThrowInvalid(
          "--hw-arch, --prepare-only, --hef, --model-script and --compiler-timeout need --backend hailo");
    return;
  }
  if (!hailo.hw_arch.empty() && hailo.hw_arch != "hailo8" && hailo.hw_arch != "hailo8l" &&
      hailo.hw_arch != "hailo10h")
    ThrowInvalid("--hw-arch must be hailo8, hailo8l or hailo10h, not '{}'", hailo.hw_arch);
  if (options.precision == "fp16" || !options.keep_float.empty())
    ThrowInvalid(
        "a Hailo NPU computes in 8 bits throughout, so --fp16 and --keep-float do not apply: leave them out");
  if (options.symmetric)
    ThrowInvalid("a Hailo NPU quantises with zero points of its own: leave out --symmetric");
  if (!hailo.prepare_only.empty() && !hailo.hef.empty())
    ThrowInvalid("--prepare-only comes before the compiler, and --hef after it: give one of them");
  if (!(hailo.timeout > 0)) ThrowInvalid("--compiler-timeout must be above 0");
  if (!hailo.prepare_only.empty()) RequireWritable(hailo.prepare_only / "compile.sh");
  if (!hailo.hef.empty()) RequireHefFile(hailo.hef);
  ReadModelScript(hailo.model_script);
}

}  // namespace

void ValidateOptions(const BuildOptions& options) {
  ValidateHailoOptions(options);
  const bool is_int8 = NeedsCalibration(options);
  if (!is_int8 && (options.max_drop || options.all_int8 || !options.save_onnx.empty()))
    ThrowInvalid("--max-drop, --all-int8 and --save-onnx need --precision int8");
  if (options.precision == "fp32" && !options.keep_float.empty())
    ThrowInvalid("--keep-float needs --precision fp16 or int8");
  if (options.max_drop && !(*options.max_drop >= 0 && *options.max_drop <= 1))
    ThrowInvalid("--max-drop must be from 0 to 100%");
  if (options.symmetric && options.precision != "int8") ThrowInvalid("--symmetric needs --precision int8");
  if (is_int8 && (options.backend == "cuda" || options.backend == "onnxruntime-cuda")) {
    ThrowUnsupported(
        "the back end '{}' has no INT8: use --fp16, or --backend tensorrt or onnxruntime-tensorrt",
        options.backend);
  }
  if (options.precision != "fp32" && options.precision != "fp16" && !is_int8)
    ThrowInvalid("the precision must be fp32, fp16 or int8, not '{}'", options.precision);
  if (options.backend != "auto" && options.backend != kMixedBackend && options.backend != kHailoBackend)
    FindBackend(options.backend);
  if (!options.save_plan.empty() && options.backend != "tensorrt")
    ThrowInvalid("--save-plan needs --backend tensorrt");
  if (options.report.empty()) return;
  if (options.report.extension() != ".html" && options.report.extension() != ".htm") {
    ThrowInvalid("the report is a web page, so '{}' must end in .html", options.report.string());
  }
  RequireWritable(options.report);
}

bool NeedsCalibration(const BuildOptions& options) {
  return options.precision == "int8" || options.backend == kHailoBackend;
}

}  // namespace assay
