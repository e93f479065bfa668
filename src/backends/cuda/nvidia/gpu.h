// The first GPU that CUDA shows, through the CUDA runtime alone. CUDA_VISIBLE_DEVICES chooses another. The
// cuda and tensorrt modules share this. Nothing in this folder has run on a GPU yet.
#pragma once

#include <cuda_runtime_api.h>

#include <mutex>
#include <string_view>

#include "backends/cuda/device.h"

namespace assay::cuda {

// Throws kUnavailable unless the status is success. `doing` goes in the message, such as "copying".
void Check(cudaError_t status, std::string_view doing);

// Owns an NVIDIA handle. A failure to destroy the handle is ignored.
template <typename Handle, typename Destroy>
auto Owned(Handle handle, Destroy destroy) {
  return std::shared_ptr<std::remove_pointer_t<Handle>>(
      handle, [destroy](Handle one) { static_cast<void>(destroy(one)); });
}

// Creating or destroying a library handle synchronises the GPU, which breaks any graph capture in progress.
std::mutex& CaptureMutex();

// For a stream that a Gpu made.
cudaStream_t HandleOf(Stream& stream);

class Gpu final : public Device {
 public:
  // Throws kUnavailable, saying which, if the driver or the GPU is missing or too old.
  Gpu();

  // Such as "Orin, sm_87, 8 SMs, 15 GB". Every Jetson Orin has that one model name, so the sizes tell them
  // apart.
  std::string Name() const override { return name_; }
  std::shared_ptr<void> Allocate(size_t bytes) const override;
  std::shared_ptr<void> AllocatePinned(size_t bytes) const override;
  std::unique_ptr<Stream> NewStream() const override;

 private:
  std::string name_;
};

}  // namespace assay::cuda
