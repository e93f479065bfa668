// The cuda back end, on any implementation of Device. Tensors come from the host and go back to it.
#pragma once

#include "backends/backend.h"
#include "backends/cuda/libraries.h"

namespace assay::cuda {

class DeviceBackend final : public Backend {
 public:
  explicit DeviceBackend(const DeviceWithLibraries& device) : device_(device) {}

  std::string Target() const override { return device_.Name(); }
  bool ComputesInHalf() const override { return true; }
  std::vector<std::string> Unsupported(const Graph& graph, const CompileOptions& options) const override;
  std::unique_ptr<Program> Compile(Graph graph, const CompileOptions& options) const override;

 private:
  const DeviceWithLibraries& device_;
};

}  // namespace assay::cuda
