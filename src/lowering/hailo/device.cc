#include "lowering/hailo/device.h"

#include "base/files.h"
#include "base/hash.h"
#include "lowering/hailo/compiler_files.h"
#include "lowering/hailo/objections.h"

namespace assay {

void HailoDevice::ValidateOptions(const BuildOptions& options, bool compiles) const {
  const HailoOptions& hailo = options.hailo;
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
  if (compiles && hailo.hw_arch.empty())
    ThrowInvalid("--backend hailo needs the chip: give --hw-arch hailo8, hailo8l or hailo10h");
}

std::string HailoDevice::Fingerprint(const BuildOptions& options) const {
  const HailoOptions& hailo = options.hailo;
  const bool has_hef = !hailo.hef.empty() && !std::filesystem::is_directory(hailo.hef);
  return Format("{} {} {}", ReadModelScript(hailo.model_script), hailo.hw_arch,
                has_hef ? HashOf(ReadFile(hailo.hef)) : "");
}

std::string HailoDevice::FurtherObjections(const Graph& graph) const {
  return ObjectionsToDynamicModel(graph);
}

}  // namespace assay
