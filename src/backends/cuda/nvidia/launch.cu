#include "backends/cuda/nvidia/launch.h"

namespace assay::cuda {
namespace {

// A small layer has few tiles, and small blocks spread them over more multiprocessors.
template <typename Body>
constexpr unsigned kBlockThreads = std::is_same_v<Body, TensorCoreConvKernel> ? 64 : 256;

// A block is whole warps, so the lanes of one index either all run or all return.
template <typename Body>
__global__ void __launch_bounds__(kBlockThreads<Body>)
    RunBody(const __grid_constant__ Body body, uint32_t count) {
  const uint64_t thread = (uint64_t{blockIdx.x} * kBlockThreads<Body>)+threadIdx.x;
  const uint64_t index = thread / Body::kLanes;
  if (index < count)
    body(static_cast<uint32_t>(index), Lanes{static_cast<int>(thread % Body::kLanes), Body::kLanes});
}

struct Launcher {
  uint32_t count;
  cudaStream_t stream;

  template <typename Body>
  cudaError_t operator()(Body body) {
    constexpr unsigned kThreads = kBlockThreads<Body>;
    const auto blocks = static_cast<unsigned>(((uint64_t{count} * Body::kLanes) + kThreads - 1) / kThreads);
    void* arguments[] = {&body, &count};
    return cudaLaunchKernel(reinterpret_cast<const void*>(RunBody<Body>), blocks, kThreads, arguments, 0,
                            stream);
  }
};

}  // namespace

cudaError_t LaunchOnGpu(const Kernel& kernel, uint32_t count, cudaStream_t stream) {
  return count == 0 ? cudaSuccess : std::visit(Launcher{count, stream}, kernel);
}

}  // namespace assay::cuda
