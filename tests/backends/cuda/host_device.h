// A Device on the host, which runs the very kernel bodies that the GPU gets.
//
// It is as unforgiving as it can be: new memory holds NaN, work is deferred until Wait, and the stand-ins for
// cuDNN and cuBLASLt know only what their problems state.
#pragma once

#include "backends/cuda/device.h"

namespace assay::cuda {

// How much the stand-in libraries accept, so that each of the back end's fallbacks gets its turn.
enum class Libraries { kEverything, kDenseOnly, kUnfusedOnly, kNothing };

class HostDevice final : public Device {
 public:
  explicit HostDevice(Libraries libraries) : libraries_(libraries) {}

  std::string Name() const override { return "the host"; }
  std::shared_ptr<void> Allocate(size_t bytes) const override;
  std::shared_ptr<void> AllocatePinned(size_t bytes) const override { return Allocate(bytes); }
  std::unique_ptr<Stream> NewStream() const override;

 private:
  Libraries libraries_;
};

}  // namespace assay::cuda
