#include "builder/options.h"

#include <algorithm>

#include "backends/registry.h"
#include "base/error.h"
#include "base/files.h"
#include "engine/pipeline_spec.h"
#include "lowering/offline_device.h"
#include "verify/report.h"

namespace assay {

void ValidateOptions(const BuildOptions& options, Purpose purpose) {
  if (SizesOf(options).size() > 1) RequireSeveralSizesFit(options);
  const OfflineDevice* device = FindOfflineDevice(options.backend);
  if (device != nullptr) device->ValidateOptions(options, purpose == Purpose::kBuild);
  if (device == nullptr && options.hailo != HailoOptions())
    ThrowInvalid(
        "--hw-arch, --prepare-only, --hef, --model-script and --compiler-timeout need --backend hailo");
  const bool is_int8 = NeedsCalibration(options);
  if (!is_int8 && (options.max_drop || options.all_int8 || !options.save_onnx.empty()))
    ThrowInvalid("--max-drop, --all-int8 and --save-onnx need --precision int8");
  if (options.precision == "fp32" && !options.keep_float.empty())
    ThrowInvalid("--keep-float needs --precision fp16, bf16 or int8");
  if (options.max_drop && !(*options.max_drop >= 0 && *options.max_drop <= 1))
    ThrowInvalid("--max-drop must be from 0 to 100%");
  if (options.symmetric && options.precision != "int8") ThrowInvalid("--symmetric needs --precision int8");
  if (is_int8 && (options.backend == "cuda" || options.backend == "onnxruntime-cuda")) {
    ThrowUnsupported(
        "the back end '{}' has no INT8: use --fp16, or --backend tensorrt or onnxruntime-tensorrt",
        options.backend);
  }
  const bool is_bf16 = options.precision == "bf16";
  if (options.precision != "fp32" && options.precision != "fp16" && !is_bf16 && !is_int8)
    ThrowInvalid("the precision must be fp32, fp16, bf16 or int8, not '{}'", options.precision);
  if (is_bf16 && options.backend != "auto" && options.backend != "cpu" && options.backend != kMixedBackend)
    ThrowUnsupported("the back end '{}' has no BF16: use --backend cpu, or another --precision",
                     options.backend);
  if (options.backend != "auto" && options.backend != kMixedBackend && device == nullptr)
    FindBackend(options.backend);
  if (!options.save_plan.empty() && options.backend != "tensorrt")
    ThrowInvalid("--save-plan needs --backend tensorrt");
  if (options.report.empty()) return;
  if (ExtensionOf(options.report) != ".html" && ExtensionOf(options.report) != ".htm") {
    ThrowInvalid("the report is a web page, so '{}' must end in .html", options.report.string());
  }
  RequireReplaceableByReport(options.report);
}

std::vector<Size> SizesOf(const BuildOptions& options) {
  std::vector<Size> sizes;
  if (options.size) sizes.push_back(*options.size);
  for (const Size size : options.sizes) {
    if (std::ranges::count(sizes, size) == 0) sizes.push_back(size);
  }
  return sizes;
}

void RequireSeveralSizesFit(const BuildOptions& options) {
  if (FindOfflineDevice(options.backend) != nullptr)
    ThrowUnsupported("an NPU's program has one input size: build an engine for each --size");
  if (!options.save_plan.empty() || !options.save_onnx.empty()) {
    ThrowInvalid("{} writes a file of one input size: build with one --size for it",
                 std::string_view(options.save_plan.empty() ? "--save-onnx" : "--save-plan"));
  }
}

bool NeedsCalibration(const BuildOptions& options) {
  return options.precision == "int8" || FindOfflineDevice(options.backend) != nullptr;
}

Progress ProgressOf(const BuildOptions& options) {
  return options.progress ? options.progress : [](const std::string& /*step*/) {};
}

}  // namespace assay
