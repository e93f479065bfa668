#include "backends/cuda/nvidia/launch.h"

namespace assay::cuda {
namespace {

constexpr unsigned kBlockThreads = 256;

// A block is whole warps, so the lanes of one index either all run or all return.
template <typename Body>
__global__ void RunBody(const __grid_constant__ Body body, uint32_t count) {
  const uint64_t thread = (uint64_t{blockIdx.x} * kBlockThreads) + threadIdx.x;
  const uint64_t index = thread / Body::kLanes;
  if (index < count)
    body(static_cast<uint32_t>(index), Lanes{static_cast<int>(thread % Body::kLanes), Body::kLanes});
}

struct Launcher {
  uint32_t count;
  cudaStream_t stream;

  template <typename Body>
  void operator()(const Body& body) const {
    const auto blocks =
        static_cast<unsigned>(((uint64_t{count} * Body::kLanes) + kBlockThreads - 1) / kBlockThreads);
    RunBody<<<blocks, kBlockThreads, 0, stream>>>(body, count);
  }
};

}  // namespace

cudaError_t LaunchOnGpu(const Kernel& kernel, uint32_t count, cudaStream_t stream) {
  if (count > 0) std::visit(Launcher{count, stream}, kernel);
  return cudaGetLastError();
}

}  // namespace assay::cuda
