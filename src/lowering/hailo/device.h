// A Hailo NPU. device.cc has its options, simulate.cc its simulation, and compiler.cc drives its compiler.
#pragma once

#include "lowering/offline_device.h"

namespace assay {

class HailoDevice final : public OfflineDevice {
 public:
  void ValidateOptions(const BuildOptions& options, bool compiles) const override;
  std::string Fingerprint(const BuildOptions& options) const override;
  std::string FurtherObjections(const Graph& graph) const override;
  Lowering Simulate(const BoundModel& model, const BuildOptions& options,
                    const Progress& progress) const override;
  OfflineProgram Compile(const BoundModel& model, const Lowering& lowering, const BuildOptions& options,
                         const std::filesystem::path& engine) const override;
};

// Throws unless the path is a HEF, or a folder that may hold one.
void RequireHefFile(const std::filesystem::path& path);

}  // namespace assay
