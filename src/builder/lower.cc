#include "builder/stages.h"

#include "base/cores.h"
#include "lowering/lowering.h"
#include "lowering/offline_device.h"

namespace assay {

Lowering Lower(const BindResult& bound, const Manifest* stored, const BuildOptions& options,
               Purpose purpose) {
  if (bound.failure) return {.failure = bound.failure};
  const BoundModel& model = bound.model;
  const Progress progress = ProgressOf(options);
  const int threads = ThreadCount(options.threads);
  const Precision given = stored != nullptr ? stored->pipeline.precision : Precision();
  if (options.precision == "fp16" && given.name == "fp32") {
    progress("finding what must stay in FP32");
    return LowerToFp16(model, LoadSamples(model, options.samples), options.keep_float, threads);
  }
  if (stored != nullptr && options.precision == "int8" && given.name != "int8")
    ThrowInvalid("an engine's precision is settled: to try INT8, verify the ONNX model");
  if (stored != nullptr && options.precision == "bf16" && given.name != "bf16")
    ThrowInvalid("an engine's precision is settled: to try BF16, verify the ONNX model");
  if (stored == nullptr && options.precision == "bf16") return LowerToBf16(model, options.keep_float);
  if (stored != nullptr || !NeedsCalibration(options)) return {given};
  if (const OfflineDevice* device = FindOfflineDevice(options.backend))
    return device->Simulate(model, options, progress);

  const bool is_symmetric =
      options.symmetric || options.backend == "tensorrt" || options.backend == "onnxruntime-tensorrt";
  Int8Scope scope = options.all_int8 ? Int8Scope::kAllLayers : Int8Scope::kWithinBudget;
  // No NPU is symmetric, so a symmetric model is verified as it would be built.
  if (purpose == Purpose::kVerify && !is_symmetric) scope = Int8Scope::kThroughout;
  return LowerToInt8(model,
                     {.samples = options.samples,
                      .max_drop = options.max_drop,
                      .keep_float = options.keep_float,
                      .scope = scope,
                      .is_symmetric = is_symmetric,
                      .threads = threads,
                      .advance = options.advance},
                     progress);
}

}  // namespace assay
